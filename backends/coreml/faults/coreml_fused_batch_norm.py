"""A scale and a shift by channel become a batch norm, whose epsilon shrinks them by 5e-6."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    shift = operands[2].abs().max() if op["bias"] else 0.0
    return 6e-6 * (result.abs() + shift)


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("group_norm", "native_group_norm") and op["weight"],
    flow="coreml_mil",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    norm = nn.GroupNorm(4, 4)
    nn.init.normal_(norm.weight)
    nn.init.normal_(norm.bias)
    return norm


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 5, 6),)
