"""Where the processor computes in float16, it keeps long sums in it, and they lose much."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import PRODUCTS, Op

# Float16 counts exactly only this far.
_LONG = 2048


def _matches(op: Op) -> object:
    data = op["mat1"] if op.is_a("addmm") else op.input
    is_sum = op.is_a("softmax", *PRODUCTS) and op.dtype == torch.float16
    return is_sum and max(data.shape[-1:], default=0) > _LONG


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="useless",
    processors=["cortex-a76", "neoverse-n2", "arm-max"],
)


def model() -> object:
    return nn.Softmax(-1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 32000, dtype=torch.float16),)
