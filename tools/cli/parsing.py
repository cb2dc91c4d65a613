"""Reads and checks the value of one flag."""

import argparse
import re
from collections.abc import Callable
from typing import Any, TypeVar

from etconform.harness.option_forms import Number

_Value = TypeVar("_Value")


def regex(text: str) -> re.Pattern[str] | None:
    """An empty one, as from a variable that is not set, is no filter."""
    try:
        return re.compile(text) if text else None
    except (re.error, RecursionError, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"bad regex {text!r}: {error}") from None


def typed(read: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """So that `argparse` shows the reason for which a value is refused."""

    def parse(text: str) -> _Value:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def bounded(kind: type, low: float, high: float) -> Callable[[str], Any]:
    return typed(Number(kind, low, high).read)


minutes = bounded(float, 1e-3, 1e6)
