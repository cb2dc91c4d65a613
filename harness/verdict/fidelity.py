"""The SQNR: how far a quantized graph's outputs, or a program's, lie from the float model's."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Expected, Output

Outputs = Sequence[Expected | Output]


@dataclass(frozen=True)
class Cost:
    """Of one call, in dB: the least `sqnr` of its outputs, and each one's."""

    sqnr: float
    input_set: str
    snrs: Sequence[float | None]


def worst(calls: Iterable[tuple[str, Outputs, Outputs]]) -> Cost | None:
    """Each call is its name, the float model's outputs, and those to measure."""
    costs = []
    for name, floats, measured in calls:
        snrs = _snrs(floats, measured)
        if known := [snr for snr in snrs if snr is not None]:
            costs.append(Cost(min(known), name, snrs))
    return min(costs, key=lambda cost: cost.sqnr, default=None)


def ordered_like(floats: Sequence[Expected], quantized: Sequence[Expected]) -> list[Expected]:
    """Only an answer with a budget knows where the order of its values is open."""
    axes = itertools.chain((answer.unordered_axis for answer in quantized), itertools.repeat(None))
    return [replace(one, unordered_axis=axis) for one, axis in zip(floats, axes, strict=False)]


def _snrs(floats: Outputs, measured: Outputs) -> list[float | None]:
    """An index says nothing of noise, so integers count only if all outputs are."""
    has_floats = any(output.values.dtype.kind == "f" for output in floats)

    def snr(before: Expected | Output, after: Expected | Output) -> float | None:
        wanted, got = before.values, after.values
        is_number = before.dtype != "NoneType" and (wanted.dtype.kind == "f" or not has_floats)
        if not is_number or wanted.shape != got.shape:
            return None
        if (np.isfinite(wanted) & ~np.isfinite(got)).any():
            return -math.inf
        if (axis := getattr(before, "unordered_axis", None)) is not None:
            got, wanted = np.sort(got, axis), np.sort(wanted, axis)
        return error_stats(got, wanted).snr if wanted.any() else None

    return list(map(snr, floats, measured))
