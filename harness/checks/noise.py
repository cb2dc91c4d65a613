"""The check that a model's real program draws its noise anew, and about as PyTorch does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness import execute, signature
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.prepared import NOISE_DRAWS, Noise, Spread
from etconform.harness.result import Outcome, Stage
from etconform.harness.verdict.expected import Expected, Output

# A sampler may give one answer many times by chance. It is frozen only after so many.
_MOST_DRAWS = 200
# How many times larger or smaller its noise may be, and how many of its sizes its mean may be off.
_RATIO, _OFFSET = 8.0, 4.0

# The outputs of each call.
_Draw = Sequence[Sequence[Output]]


def check(subject: Subject) -> Iterator[Failure]:
    if not (noise := subject.prepared.noise):
        return
    draws = _draws(subject, noise, NOISE_DRAWS)
    for at, (call, spreads) in enumerate(zip(noise.prepared.calls, noise.spreads, strict=True)):
        if len(draws[0][at]) != len(spreads):
            yield _finding(
                subject, call.name, "wrong count", f"it gives {len(draws[0][at])} outputs"
            )
            continue
        for place, (mean, spread) in enumerate(zip(call.expected, spreads, strict=True)):
            if not spread:
                continue
            if _are_alike([draw[at][place] for draw in draws]) and not spread.is_continuous:
                draws += _draws(subject, noise, _MOST_DRAWS - len(draws))
            if found := _why_wrong([draw[at][place] for draw in draws], mean, spread):
                yield _finding(subject, call.name, found[0], f"output {place} {found[1]}")
    varies = any(spread for spreads in noise.spreads for spread in spreads)
    seen = f"drawn {len(draws)} times" if varies else "too faint to see whether it is frozen"
    subject.attempt.tried(f"noise held fixed, and then {seen}")


def _draws(subject: Subject, noise: Noise, count: int) -> list[_Draw]:
    """With state, each is of a load of its own."""
    prepared, calls = noise.prepared, noise.prepared.calls
    loads, rounds = (count, 1) if prepared.has_state else (min(count, 1), count)
    repeated = replace(prepared, calls=list(calls) * rounds)
    outputs = [
        given
        for _ in range(loads)
        for given in execute.outputs_of(repeated, subject.runtime, subject.tracker.beside())
    ]
    return [outputs[at : at + len(calls)] for at in range(0, len(outputs), len(calls))]


def _are_alike(outputs: Sequence[Output]) -> bool:
    return len({output.values.tobytes() for output in outputs}) == 1


def _why_wrong(outputs: Sequence[Output], mean: Expected, spread: Spread) -> tuple[str, str] | None:
    if any((o.dtype, o.values.shape) != (mean.dtype, mean.values.shape) for o in outputs):
        return "wrong shape", f"is not {mean.dtype} {list(mean.values.shape)}"
    if _are_alike(outputs):
        return "its noise is frozen", f"is the same in all {len(outputs)} draws"
    if not spread.is_continuous:
        return None
    values = np.array([output.values for output in outputs], np.float64)
    with np.errstate(all="ignore"):
        size = np.sqrt(values.var(0).mean()) / spread.size
        offset = np.sqrt(np.mean((values.mean(0) - mean.values) ** 2)) / spread.size
    if 1 / _RATIO < size < _RATIO and offset < _OFFSET:
        return None
    detail = (
        f"varies {size:.2g} times as much as in eager, and its mean is {offset:.2g} of that off"
    )
    return "its noise is wrong", detail


def _finding(subject: Subject, name: str, kind: str, detail: str) -> Failure:
    message = f'{kind}: on input set "{name}", {detail}'
    where = Outcome.OUTPUT_MISMATCH_FAIL, Stage.COMPARE
    return subject.attempt.failure(*where, message, signature.of_text(kind))
