"""Reads and checks the value of one flag."""

import argparse
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable
from typing import TypeVar

_LARGEST_SEED = 2**63 - 100_000_001
_Number = TypeVar("_Number", int, float)


def regex(text: str) -> re.Pattern[str] | None:
    """An empty one, as from a variable that is not set, is no filter."""
    try:
        return re.compile(text) if text else None
    except (re.error, RecursionError, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"bad regex {text!r}: {error}") from None


def bounded(kind: type[_Number], low: float, high: float) -> Callable[[str], _Number]:
    def number(text: str) -> _Number:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    return number


minutes = bounded(float, 1e-3, 1e6)


def seed(text: str) -> int:
    if text == "random":
        return secrets.randbelow(100_000_000)
    if not text.isdecimal() or int(text) > _LARGEST_SEED:
        raise argparse.ArgumentTypeError(
            f"a seed is 'random' or 0 to {_LARGEST_SEED}, not {text!r}"
        )
    return int(text)


def command(text: str) -> list[str]:
    """Split as a shell would, and run with none."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}: {error}") from None
    start = os.environ.get("BUILD_WORKING_DIRECTORY", ".")
    if not words or not shutil.which(
        os.path.join(start, words[0]) if "/" in words[0] else words[0]
    ):
        raise argparse.ArgumentTypeError(f"{text!r} does not start with a program that can be run")
    return words


def option(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value
