"""A 4-bit linear layer with a 1-D input fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    """The partitioner takes the input's one block size for a weight's two."""
    is_vector = op.is_a("linear") and op.input.rank == 1
    return is_vector and Op(op.node.all_input_nodes[0]).is_a("dequantize_affine")


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^IndexError: list index out of range",
    avoidable=False,
    workaround="Give the input a first dimension of 1. The portable kernels lack 4-bit layers.",
    flow="xnnpack_8da4w",
)


def model() -> object:
    return nn.Linear(32, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(32),)
