"""How far the outputs of a whole model, or of a user's own, lie from the reference's."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from etconform.harness.prepared import Prepared, is_nothing
from etconform.harness.stats import ModelStats
from etconform.harness.verdict import fidelity
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Array, Output


def is_mostly_lost(got: Array, wanted: Array) -> bool:
    """Whether over half of the elements that should be finite are not."""
    finite = np.isfinite(wanted)
    return bool(2 * np.count_nonzero(finite & ~np.isfinite(got)) > np.count_nonzero(finite))


def note(
    stats: ModelStats,
    prepared: Prepared,
    outputs: Mapping[str, Sequence[Output]],
    explored: Collection[str],
) -> None:
    """Made-up calls say nothing of how well a model does its task."""
    errors = [
        error_stats(got.values, wanted.values)
        for call in prepared.calls
        for got, wanted in zip(outputs.get(call.name, ()), call.expected, strict=False)
        if got.values.shape == wanted.values.shape
        and wanted.unordered_axis is None
        and not is_nothing([wanted])
    ]
    stats.error_max = max((e.error_max for e in errors if e.error_max is not None), default=None)
    stats.reference_sqnr = min((e.snr for e in errors if e.snr is not None), default=None)
    measured = {call.name for call in prepared.calls if call.unquantized}
    measured = measured or outputs.keys() - explored
    with np.errstate(all="ignore"):
        _note_fidelity(stats, prepared, {n: o for n, o in outputs.items() if n in measured})


def _note_fidelity(
    stats: ModelStats, prepared: Prepared, got: Mapping[str, Sequence[Output]]
) -> None:
    calls = [
        (call.name, call.unquantized or call.expected, got[call.name])
        for call in prepared.calls
        if call.name in got
    ]
    stats.sqnr = cost.sqnr if (cost := fidelity.worst(calls)) else None
    firsts = [
        (a.values, b.values)
        for _, floats, outputs in calls
        for a, b in zip(outputs[:1], floats, strict=False)
        if not is_nothing([b])
    ]
    if not (pairs := [(a, b) for a, b in firsts if a.shape == b.shape]):
        return
    sides = zip(*pairs, strict=True)
    ours, wanted = (np.concatenate([a.ravel() for a in side]).astype(float) for side in sides)
    if 0 < (norms := np.linalg.norm(ours) * np.linalg.norm(wanted)) < np.inf:
        stats.cosine = float(ours @ wanted / norms)
    if prepared.requirements.gives_scores:
        same = [(a.argmax(-1) == b.argmax(-1)).ravel() for a, b in pairs]
        stats.top1_agreement = float(np.concatenate(same).mean())
