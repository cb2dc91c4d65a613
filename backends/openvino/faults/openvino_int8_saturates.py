"""int8 convolutions and products of matrices saturate on x86 with no VNNI, which adds pairs of
products in 16 bits.
"""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op

_ATTENTION = "scaled_dot_product_attention"
# NNCF quantizes before these, where it can.
_MOVES = ("cat", "permute", "transpose", "view", "reshape", "select", "slice", "max_pool2d")


def _last_quantized(op: Op) -> Op:
    while not op.input_scale and op.input.is_a(*_MOVES):
        op = op.input
    return op


def _matches(op: Op) -> object:
    is_product = op.is_a(*CONVOLUTIONS, "linear", "matmul", "bmm", _ATTENTION)
    return is_product and _last_quantized(op).input_scale


def _excess(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    """A pair overflows only by what its products have beyond 128 · 128."""
    if op.is_a(_ATTENTION):
        # However wrong its scores are, the result is a mean of the values.
        low, high = operands[2].aminmax(dim=-2, keepdim=True)
        return (high - low).expand_as(result)
    x, weight = operands[:2]
    _, scale, zero_point, lowest, *_ = _last_quantized(op).node.all_input_nodes[0].args
    beyond = (x + (zero_point - lowest - 128) * scale).relu()
    bias = () if op.is_a("matmul", "bmm") else (None,)
    return op.node.target(beyond, weight.abs(), *bias, *op.node.args[3:])


FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=_matches,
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
