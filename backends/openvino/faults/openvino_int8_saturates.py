"""int8 convolutions and linear layers saturate on x86 with no VNNI, which adds pairs of products
in 16 bits.
"""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _excess(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    """A pair overflows only by what its products have beyond 128 · 128."""
    x, weight = operands[:2]
    _, scale, zero_point, lowest, *_ = op.node.all_input_nodes[0].args
    beyond = (x + (zero_point - lowest - 128) * scale).relu()
    return op.node.target(beyond, weight.abs(), None, *op.node.args[3:])


FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a(*CONVOLUTIONS, "linear") and op.input_scale,
    off_by=OffBy(each=_excess),
    # Keeping these out would leave little to delegate.
    avoidable=False,
    workaround="Run on a processor with VNNI.",
    flow="openvino_int8",
    varies=True,
)


def model() -> object:
    layer = nn.Linear(8, 4, bias=False)
    nn.init.ones_(layer.weight)
    return layer


def inputs() -> tuple[object, ...]:
    return (torch.rand(3, 8) + 4,)
