"""`sum` with `dim=None` fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sum") and op.gives("dim") and op["dim"] is None,
    error="'NoneType' object is not iterable",
)


def model() -> object:
    return lambda x: x.sum(dim=None)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3),)
