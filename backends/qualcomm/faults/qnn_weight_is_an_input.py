"""Weights, biases and statistics that are inputs fail to lower."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        (
            op.is_a(*CONVOLUTIONS, "layer_norm", "native_layer_norm", "prelu", "embedding")
            or "batch_norm" in op.name
        )
        and any(op[name] and not op[name].is_weight for name in ("weight", "bias", "running_mean"))
    ),
    error="Expect inputs to be parameter",
)


def model() -> object:
    return F.conv2d


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4), torch.randn(3, 2, 1, 1), torch.randn(3))
