"""Finds values that a program stores more than once, in whatever order."""

import functools
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from etconform.harness.verdict.expected import Array

_Thing = TypeVar("_Thing")
# In bytes. Small tensors are alike by chance.
_LEAST = 4096
_CHUNK, _PROBE, _PROBES = 2**22, 64, 32


@dataclass(frozen=True, eq=False)
class Blob:
    """Its digests are worked out as they are needed, the cheapest first."""

    data: Array

    @classmethod
    def of(cls, value: Any) -> "Blob":
        """Of bytes, or of a tensor."""
        if not isinstance(value, torch.Tensor):
            return cls(np.frombuffer(value, np.uint8))
        dense = value.detach().resolve_conj().resolve_neg().contiguous().reshape(-1)
        return cls(dense.view(torch.uint8).numpy() if dense.numel() else np.zeros(0, np.uint8))

    @functools.cached_property
    def total(self) -> tuple[int, int]:
        """The same for its values in any order."""
        return self.data.size, int(self.data.sum(dtype=np.uint64))

    @functools.cached_property
    def histogram(self) -> bytes:
        chunks = np.array_split(self.data, self.data.size // _CHUNK + 1)
        return np.sum([np.bincount(chunk, minlength=256) for chunk in chunks], 0).tobytes()

    @functools.cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.data.data)


def distinct(blobs: Iterable[Blob]) -> list[Blob]:
    """ExecuTorch stores equal bytes once."""
    blobs = list(blobs)
    repeats = {id(b) for group in _alike(blobs, lambda b: b.checksum) for b in group[1:]}
    return [blob for blob in blobs if id(blob) not in repeats]


def repeated(blobs: Iterable[Blob]) -> list[list[Blob]]:
    """Groups that hold the same values. One may be another's transpose."""
    return _alike([blob for blob in blobs if blob.data.size >= _LEAST], lambda b: b.histogram)


def shared_bytes(payload: bytes, others: Sequence[bytes]) -> int:
    """About how much of a delegate's payload is in the others too, judged by samples of it."""
    starts = np.linspace(0, max(0, len(payload) - _PROBE), _PROBES, dtype=int)
    probes = (payload[start : start + _PROBE] for start in starts)
    # Padding is found everywhere.
    found = sum(len(set(p)) > _PROBE // 4 and any(p in other for other in others) for p in probes)
    return len(payload) * found // _PROBES


def _alike(blobs: Sequence[Blob], key: Callable[[Blob], Hashable]) -> list[list[Blob]]:
    groups = [list(blobs)]
    for digest in (lambda blob: blob.data.size, lambda blob: blob.total, key):
        groups = [part for group in groups for part in _parted(group, digest) if part[1:]]
    return groups


def _parted(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> list[list[_Thing]]:
    parts = defaultdict(list)
    for thing in things:
        parts[key(thing)].append(thing)
    return list(parts.values())
