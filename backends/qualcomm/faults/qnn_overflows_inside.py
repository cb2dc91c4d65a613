"""Softplus and mish are wrong from 11 to 20, where their exponential overflows float16."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _overflows(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    x = operands[0] * (op["beta"] or 1)
    return (x > 11) & (x < (op["threshold"] or 20) + 0.1)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("softplus", "mish"),
    off_by=OffBy(each=_overflows),
)


def model() -> object:
    return nn.Softplus()


def inputs() -> tuple[object, ...]:
    return (torch.linspace(12, 20, 64),)
