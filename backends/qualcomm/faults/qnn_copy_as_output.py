"""A `copy` whose result leaves the delegate is not declared as an output, and fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("copy") and any(user.is_a("output") for user in op.users),
    error="graph I/O does not match",
)


def model() -> object:
    return lambda x: torch.empty(3, 7).copy_(x)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 7),)
