"""What the fuzzer tells the command, which has no torch."""

from dataclasses import dataclass

from etconform.harness.result import Result


@dataclass(frozen=True)
class Tried:
    """A result with its standing. No id gives a model again, so it comes with its case `file`."""

    result: Result
    file: str = ""
    is_guarded: bool = False
    has_one_method: bool = True


@dataclass(frozen=True)
class Kept:
    """How many models the corpus has."""

    count: int
