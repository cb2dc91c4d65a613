"""Tells a program's wrong value from one that only resembles the model's.

A program's values have no names, and a delegate hides some. So the nearest to one of the model's
may be another quantity: a norm before its weight, or a query after its rotation.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from etconform.harness.stats import Segment
from etconform.harness.verdict.expected import Array, Output

# The elements by which the nearest is chosen.
_SKETCH = 256
# As a share of a value. Unrelated ones are a whole share apart, or more.
_NEAR = 0.5
# As a share of a row. It has room for a few of a layer's inputs to round the other way.
UNROUNDED = 3e-3
_FEWEST_ROWS = 8


@dataclass(frozen=True)
class Place:
    """The value that `enters` a module, or that leaves it. The model itself has no name."""

    module: str
    enters: bool

    @property
    def kind(self) -> "Place":
        """The same in every block."""
        return Place(re.sub(r"\d+", "", self.module, count=1), self.enters)

    def __str__(self) -> str:
        side = "input" if self.enters else "output"
        return f"up to the {side} of {self.module or 'the model'}"


@dataclass(frozen=True)
class Sighting:
    """On one call, the program's nearest value to a place's, by its `number` among those shown."""

    place: Place
    number: int
    is_near: bool
    segment: Segment

    @property
    def call(self) -> str:
        return self.segment.input_set

    @property
    def is_right(self) -> bool:
        return not self.segment.detail


class Shown:
    """The values that a program gave on one call."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._outputs, self._numbers = outputs, defaultdict[int, list[int]](list)
        for number, output in enumerate(outputs):
            self._numbers[output.values.size].append(number)
        self._sketches = {
            size: np.stack([_sketch(outputs[number].values) for number in numbers])
            for size, numbers in self._numbers.items()
        }

    def nearest(self, values: Tensor) -> tuple[int, Output] | None:
        """In their shape. Of equal ones it gives the first."""
        if (size := values.numel()) not in self._sketches:
            return None
        with np.errstate(all="ignore"):
            distances = np.square(self._sketches[size] - _sketch(values.numpy())).sum(1)
        number = self._numbers[size][np.nan_to_num(distances, nan=np.inf).argmin()]
        output = self._outputs[number]
        return number, Output(output.dtype, output.values.reshape(values.shape))


def is_near(shown: Array, values: Array) -> bool:
    return bool(np.linalg.norm(shown - values) <= _NEAR * np.linalg.norm(values))


def _sketch(values: Array) -> Array:
    flat = values.reshape(-1)
    return flat[np.linspace(0, flat.size - 1, min(_SKETCH, flat.size)).astype(int)].astype(float)


def wrong(seen: Sequence[Sighting]) -> Iterator[Segment]:
    """Those that are near and over budget, at a place that the program does show.

    It shows one that is right on most other calls, or in most other blocks. A value that enters a
    module and has left none has no look-alike, so it is enough that it is near on most calls.
    """
    claimed = {(one.call, one.number) for one in seen if one.is_right}

    def is_suspect(one: Sighting) -> bool:
        is_free = (one.call, one.number) not in claimed
        return is_free and not one.is_right and one.is_near

    on_calls, in_blocks = defaultdict(list), defaultdict(list)
    for one in seen:
        on_calls[one.place].append(one)
        in_blocks[one.call, one.place.kind].append(one)
    for one in filter(is_suspect, seen):
        groups = on_calls[one.place], in_blocks[one.call, one.place.kind]
        is_shown = any(_most([o.is_right for o in group if o is not one]) for group in groups)
        if is_shown or (one.place.enters and _most(list(map(is_suspect, groups[0])))):
            yield one.segment


def errors_of_rows(shown: Array, wanted: Array) -> Array:
    error, size = (np.linalg.norm(a, axis=-1).ravel() for a in (shown - wanted, wanted))
    return error / np.maximum(size, np.finfo(np.float32).tiny)


def off_on_most_rows(judged: Iterable[tuple[Segment, Sequence[float]]]) -> Iterator[Segment]:
    """Where a delegate hides two roundings in a row, a budget must allow for the first to change
    the second. That happens to few rows, and a fault to most."""
    for segment, errors in judged:
        if len(errors) >= _FEWEST_ROWS and (least := np.quantile(errors, 0.25)) > UNROUNDED:
            detail = f"three in four of its {len(errors)} rows are off by {least:.1%} or more"
            yield replace(segment, detail=detail)


def _most(answers: Sequence[bool]) -> bool:
    return 2 * sum(answers) > len(answers)
