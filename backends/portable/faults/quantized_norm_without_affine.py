"""`prepare_pt2e` cannot fold a batch norm with `affine=False` into a linear layer."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("batch_norm") and op.input.is_a("linear") and op.rank == 2 and not op["weight"]


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error=r"unsupported operand type\(s\) for \*: 'NoneType' and 'Tensor'",
    workaround="Put a `clone()` before the norm.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4, affine=False))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
