"""Arithmetic with an `item()` fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("item", "local_scalar_dense"),
    error="'Node' object cannot be interpreted",
    avoidable=False,
)


def model() -> object:
    return lambda x, n: x + n.item()


def inputs() -> tuple[object, ...]:
    return (torch.randn(4), torch.tensor(3))
