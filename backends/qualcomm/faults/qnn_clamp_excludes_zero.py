"""A quantized clamp after a convolution loses a bound that excludes 0."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _excludes_zero(op: Op) -> bool:
    low, high = (op["min"], op["max"]) if op.is_a("clamp") else (op["min_val"], op["max_val"])
    return (isinstance(low, int | float) and low > 0) or (
        isinstance(high, int | float) and high < 0
    )


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("clamp", "hardtanh")
        and op.input.is_a(*CONVOLUTIONS)
        and op.input.input_scale
        and _excludes_zero(op)
    ),
    off_by=OffBy(each=lambda op, operands, result: result * (result != operands[0])),
    flow="qnn_8a8w",
)


def model() -> object:
    return nn.Sequential(nn.Conv2d(3, 3, 3, groups=3), nn.Hardtanh(0.25, 2.0))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 6, 8),)
