"""Max pooling with padding gives indices into the padded input."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("max_pool2d_with_indices") and any(op["padding"]),
    off_by=ANY_VALUE,
    # A pass pads the input, wherever the node runs.
    avoidable=False,
    split_from="qnn_wrong_indices",
)


def model() -> object:
    return nn.MaxPool2d(3, 2, 1, return_indices=True)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 6, 6),)
