"""The forms that an option's value takes: in flags, in Python, and in a results file."""

import functools
import os
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.limits import RANGES, Limits

# A flag, with the keywords that `argparse` takes for it.
Arguments = Iterator[tuple[str, dict[str, Any]]]
_LARGEST_SEED = 2**63 - 100_000_001


class Form:
    """By itself, that of a flag with no value."""

    # Whether it names files or programs, which are never taken from a results file.
    is_local = False

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"action": "store_true"}

    def read(self, given: Any) -> Any:
        """Takes what the flags gave, a value in Python, or what `plain` gave."""
        return bool(given)

    def plain(self, value: Any) -> Any:
        return value

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}"] if value is True else [f"--{flag}={value}"]

    def labels(self, name: str, value: Any) -> Mapping[str, object]:
        return {name: str(value).lower()}


SWITCH = Form()


class AutoOrOff(Form):
    def arguments(self, flag: str) -> Arguments:
        yield flag, {"choices": ("auto", "off")}

    def read(self, given: Any) -> bool:
        return bool(given) and given != "off"

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}=off"]


@dataclass(frozen=True)
class OneOf(Form):
    """The choice that is `usual` stands for None."""

    choices: Sequence[str]
    usual: str = ""

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"choices": self.choices}

    def read(self, given: Any) -> str | None:
        if given not in self.choices:
            raise ValueError(f"it is one of {', '.join(self.choices)}, not {given!r}")
        return None if given == self.usual else str(given)


@dataclass(frozen=True)
class Levels(Form):
    """Each level has a flag of its own, with its help. Of several, the later level holds."""

    flags: Mapping[str, tuple[str, str]]

    def arguments(self, flag: str) -> Arguments:
        for level, (name, text) in self.flags.items():
            yield name, {"action": "append_const", "const": level, "help": text}

    def read(self, given: Any) -> str:
        return str(max([given] if isinstance(given, str) else given, key=list(self.flags).index))

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{self.flags[value][0]}"]


@dataclass(frozen=True)
class Number(Form):
    kind: type
    low: float
    high: float
    metavar: str = "N"

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"type": self.read, "metavar": self.metavar}

    def read(self, given: Any) -> Any:
        try:
            value = self.kind(str(given))
        except ValueError:
            what = "a whole number" if self.kind is int else "a number"
            raise ValueError(f"it must be {what}, not {given!r}") from None
        if not self.low <= value <= self.high:
            raise ValueError(f"{given} is not between {self.low:g} and {self.high:g}")
        return value

    def plain(self, value: Any) -> Any:
        """JSON has no infinity."""
        return str(value) if value == float("inf") else value

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={str(value).removesuffix('.0')}"]


class Seed(Form):
    def arguments(self, flag: str) -> Arguments:
        yield flag, {"type": self.read, "metavar": "N"}

    def read(self, given: Any) -> int:
        if given == "random":
            return secrets.randbelow(100_000_000)
        if not str(given).isdecimal() or int(given) > _LARGEST_SEED:
            raise ValueError(f"a seed is 'random' or 0 to {_LARGEST_SEED}, not {given!r}")
        return int(given)


@dataclass(frozen=True)
class Items(Form):
    """Several words, which commas may part too."""

    check: Callable[[Iterable[object]], tuple[Any, ...]]
    metavar: str

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"nargs": "+", "action": "extend", "metavar": self.metavar}

    def read(self, given: Any) -> tuple[Any, ...]:
        words = map(str, [given] if isinstance(given, str | int) else given)
        return self.check(item.strip() for word in words for item in word.rstrip(",").split(","))

    def plain(self, value: Any) -> list[Any]:
        return list(value)

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={','.join(map(str, value))}"]

    def labels(self, name: str, value: Any) -> Mapping[str, object]:
        return {name: "+".join(map(str, value))}


class Runtimes(Items):
    is_local = True

    def read(self, given: Any) -> tuple[Any, ...]:
        """A path may hold a comma."""
        words = given if isinstance(given, list | tuple) else [given]
        texts = [str(word) for word in words]
        parts = ([text] if os.path.exists(text) else text.rstrip(",").split(",") for text in texts)
        return self.check(part for some in parts for part in some)

    def plain(self, value: Any) -> list[Any]:
        return list(map(str, value))

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={runtime}" for runtime in value]

    def labels(self, name: str, value: Any) -> Mapping[str, object]:
        return {name: "+".join(runtime.label for runtime in value)}


class Pairs(Form):
    def arguments(self, flag: str) -> Arguments:
        yield flag, {"type": self._pair, "action": "append", "metavar": "K=V"}

    def read(self, given: Any) -> Any:
        return dict(given)

    def plain(self, value: Any) -> dict[str, Any]:
        return dict(value)

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={key}={item}" for key, item in value.items()]

    def labels(self, name: str, value: Any) -> Mapping[str, object]:
        return self.plain(value)

    def _pair(self, text: str) -> tuple[str, str]:
        key, equals, value = text.partition("=")
        if not key or not equals:
            raise ValueError(f"expected KEY=VALUE, not {text!r}")
        return key, value


class SampleLimits(Pairs):
    """Each is a flag."""

    def arguments(self, flag: str) -> Arguments:
        for name in RANGES:
            pair = functools.partial(self._limit, name)
            text = f"of generated samples (default: {getattr(Limits, name)})"
            yield name, {"type": pair, "action": "append", "metavar": "N", "help": text}

    def read(self, given: Any) -> Limits:
        return Limits(**dict(given))

    def plain(self, value: Any) -> dict[str, Any]:
        return dict(value.changed())

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{name}={limit}" for name, limit in value.changed().items()]

    def _limit(self, name: str, text: str) -> tuple[str, int]:
        return name, Number(int, *RANGES[name]).read(text)


@dataclass(frozen=True)
class File(Form):
    metavar: str = "FILE"
    is_local = True

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"type": Path, "metavar": self.metavar}

    def read(self, given: Any) -> Any:
        return Path(given)

    def plain(self, value: Any) -> Any:
        return str(value)


@dataclass(frozen=True)
class Files(File):
    """Each has a flag of its own, unless one takes `several`."""

    several: bool = False

    def arguments(self, flag: str) -> Arguments:
        how = {"nargs": "+", "action": "extend"} if self.several else {"action": "append"}
        yield flag, {"type": Path, "metavar": self.metavar, **how}

    def read(self, given: Any) -> tuple[Path, ...]:
        return tuple(map(Path, given))

    def plain(self, value: Any) -> list[str]:
        return list(map(str, value))

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={path}" for path in value]


class Command(Form):
    """Split as a shell would, and run with none."""

    is_local = True

    def arguments(self, flag: str) -> Arguments:
        yield flag, {"type": self._split, "metavar": "CMD"}

    def read(self, given: Any) -> tuple[str, ...]:
        return tuple(given)

    def plain(self, value: Any) -> list[str]:
        return list(value)

    def words(self, flag: str, value: Any) -> list[str]:
        return [f"--{flag}={shlex.join(value)}"]

    def _split(self, text: str) -> list[str]:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise ValueError(f"cannot read {text!r}: {error}") from None
        start = os.environ.get("BUILD_WORKING_DIRECTORY", ".")
        if not words or not shutil.which(
            os.path.join(start, words[0]) if "/" in words[0] else words[0]
        ):
            raise ValueError(f"{text!r} does not start with a program that can be run")
        return words
