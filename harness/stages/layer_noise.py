"""Says which layers quantizing costs the most, from the two graphs alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from torch.fx import GraphModule

from etconform.harness.graph import grids
from etconform.harness.stages import reference
from etconform.harness.stages.build import FORWARD, InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Array, Expected

# An additive mask is at least so large, and so many times larger than any other value.
_MASK, _GAP = 1e3, 100


def stands_for(key: str, quantized: Graph, floats: Graph) -> str:
    """A quantizer folds a batch norm into its layer, which then gives the norm's value."""
    users = [user for user in floats.values if key in floats.inputs_of(user)]
    return users[0] if len(users) == 1 and users[0] not in quantized.values else key


def snrs(
    quantized: Graph,
    values: Mapping[str, Sequence[Expected]],
    floats: Graph,
    calls: Sequence[InputSet],
) -> dict[str, float]:
    """Each operator's value in the quantized graph against eager's, in dB."""
    keys = {key: stands_for(key, quantized, floats) for key in values if key in floats.values}
    wanted = list(dict.fromkeys(keys.values()))
    eager = floats.by_operator(wanted, _last_answers(floats.returning(wanted), calls))
    pairs = {key: (values[key][0].values, eager[twin][0].values) for key, twin in keys.items()}
    found = {key: _snr(a, b) for key, (a, b) in pairs.items() if a.shape == b.shape}
    return {key: snr for key, snr in found.items() if snr is not None}


def ranks(quantized: Graph, snr: Mapping[str, float]) -> dict[str, int]:
    """By the noise that each adds to that of its noisiest input. The worst is 1."""
    noise: dict[str, float] = {}
    added = {}
    for key in quantized.values:
        noise[key] = inherited = max((noise[k] for k in quantized.inputs_of(key)), default=0.0)
        if key in snr:
            noise[key] = 10 ** (-snr[key] / 10)
            added[key] = noise[key] - inherited
    return {key: rank for rank, key in enumerate(sorted(added, key=lambda k: -added[k]), start=1)}


def worst_first(
    quantized: Graph, floats: Graph, calls: Sequence[InputSet]
) -> list[tuple[str, float]]:
    """Each operator and its SQNR, in the order of `ranks`."""
    keys = quantized.visible()
    values = quantized.by_operator(keys, _last_answers(quantized.returning(keys), calls))
    found = snrs(quantized, values, floats, calls)
    return [(key, found[key]) for key in ranks(quantized, found)]


def _snr(got: Array, wanted: Array) -> float | None:
    """Without an additive mask, which would pass for a strong signal while it drowns the rest."""
    sizes = np.abs(wanted.astype(np.float64))
    rest = sizes < _MASK
    if 0 < _GAP * sizes.max(initial=0, where=rest) < sizes.min(initial=np.inf, where=~rest):
        got, wanted = got[rest], wanted[rest]
    return error_stats(got, wanted).snr


def _last_answers(module: GraphModule, calls: Sequence[InputSet]) -> list[Expected]:
    with reference.restoring(module.buffers()):
        *_, last = reference.expectations({FORWARD: grids.applied(module)}, calls, None).values()
    return last[-len(module.graph.output_node().args[0]) :]
