"""`prepare_pt2e` tries to fold a batch norm that keeps no running statistics, and fails."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    is_folded = op.input.is_a(*CONVOLUTIONS) or (op.input.is_a("linear") and op.rank == 2)
    return op.is_a("batch_norm") and is_folded and not op["running_var"]


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error=r"unsupported operand type\(s\) for \+: 'NoneType' and 'float'",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Sequential(nn.Conv2d(2, 3, 1), nn.BatchNorm2d(3, track_running_stats=False))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 2, 3, 3),)
