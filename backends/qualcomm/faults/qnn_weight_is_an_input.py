"""Weights and biases that are inputs fail to lower."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*CONVOLUTIONS, "layer_norm", "prelu", "embedding")
        and any(operand and not operand.is_weight for operand in (op["weight"], op["bias"]))
    ),
    error="Expect inputs to be parameter",
)


def model() -> object:
    return F.conv2d


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4), torch.randn(3, 2, 1, 1), torch.randn(3))
