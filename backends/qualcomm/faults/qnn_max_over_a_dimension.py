"""`max` and `min` over a dimension are wrong, and with indices they kill lowering."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("max", "min") and op.gives("dim"),
    error="^wrong|SIGSEGV",
)


def model() -> object:
    return lambda x: tuple(x.max(1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
