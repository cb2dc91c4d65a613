"""PReLU whose weight is computed or given fails to lower."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("prelu") and not op["weight"].is_weight,
    error="Error",
)


def model() -> object:
    return lambda x: F.prelu(x.reshape(1, 2, 1, 1), x)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2),)
