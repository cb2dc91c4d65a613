"""A slice that starts before its tensor cannot be serialized."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("slice") and type(op["start"]) is int and op["start"] < -op.input.shape[op["dim"]]
    ),
    error="CalledProcessError",
)


def model() -> object:
    return lambda x: x[-99:2]


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3),)
