"""Where a program runs: on which processor, on how many threads, and in which runtime."""

from collections.abc import Iterable
from dataclasses import dataclass

from etconform.harness.errors import UsageError

# This machine's own processor, as it is.
NATIVE = "native"
_MOST_THREADS = 64


@dataclass(frozen=True)
class Cpu:
    """`runtime` is the name of one that `--runtime` gave."""

    processor: str = NATIVE
    threads: int = 1
    runtime: str = ""

    def __str__(self) -> str:
        """Empty for the default."""
        parts = [] if self.processor == NATIVE else [self.processor]
        parts += [f"executorch {self.runtime}"] if self.runtime else []
        return ", ".join([*parts, f"{self.threads} threads"] if self.threads > 1 else parts)


DEFAULT = Cpu()


def thread_counts(given: Iterable[object]) -> tuple[int, ...]:
    counts = []
    for word in map(str, given):
        if not (word.isdecimal() and len(word) < 9 and 1 <= int(word) <= _MOST_THREADS):
            raise UsageError(f"a count of threads is from 1 to {_MOST_THREADS}, not {word!r}")
        counts.append(int(word))
    return tuple(dict.fromkeys(counts))
