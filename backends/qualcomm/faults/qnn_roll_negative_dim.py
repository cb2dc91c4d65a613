"""`roll` over a negative dimension slices the first one instead, and fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("roll") and any(dim < 0 for dim in op["dims"]),
    error="when making fake tensor call",
    avoidable=False,
    workaround="Count the dimension from the front.",
)


def model() -> object:
    return lambda x: x.roll(2, -1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 5),)
