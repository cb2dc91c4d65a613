"""`while_loop` cannot be serialized."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("while_loop"),
    error="Unsupported control flow operator",
)


def model() -> object:
    return lambda x: torch.while_loop(lambda y: y.sum() < 9, lambda y: (y + 1,), (x,))


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)
