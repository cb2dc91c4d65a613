"""Keeps the budgets of a network's segments in files: together they can outweigh the model."""

import pickle
import tempfile
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from etconform.harness.verdict.expected import Expected


class Shelf(Mapping[Any, Expected]):
    def __init__(self, folder: Path) -> None:
        self._folder, self._paths = Path(tempfile.mkdtemp(dir=folder)), dict[Hashable, Path]()

    def __setitem__(self, key: Hashable, expected: Expected) -> None:
        path = self._paths.setdefault(key, self._folder / str(len(self._paths)))
        path.write_bytes(pickle.dumps(_compact(expected)))

    def __getitem__(self, key: Hashable) -> Expected:
        return pickle.loads(self._paths[key].read_bytes())

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def row(self, keys: Iterable[Hashable]) -> Sequence[Expected]:
        """Each is read only when it is asked for."""
        return _Row(self, list(keys))


@dataclass(frozen=True)
class _Row(Sequence[Expected]):
    shelf: Shelf
    keys: Sequence[Hashable]

    def __getitem__(self, at: Any) -> Any:
        keys = self.keys[at]
        return self.shelf.row(keys) if isinstance(at, slice) else self.shelf[keys]

    def __len__(self) -> int:
        return len(self.keys)


def _compact(expected: Expected) -> Expected:
    """In float32, rounded outwards."""
    budget = expected.budget
    if not budget or expected.values.dtype != np.float64 or expected.dtype == "float64":
        return expected
    with np.errstate(all="ignore"):
        low, high, noise, values = (
            np.asarray(a, np.float32)
            for a in (budget.low, budget.high, budget.noise, expected.values)
        )
        low = np.where(low > budget.low, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.where(high < budget.high, np.nextafter(high, np.float32(np.inf)), high)
    return replace(expected, values=values, budget=replace(budget, low=low, high=high, noise=noise))
