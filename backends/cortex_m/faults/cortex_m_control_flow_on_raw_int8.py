"""`cond` and `while_loop` are given raw int8 values, and are wrong or fail to lower."""

import torch

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("cond", "while_loop"),
    error="^wrong values|expected same dtype but got|IndexError: tuple index out of range",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x, flag: torch.cond(flag, torch.tanh, torch.neg, (x,))


def inputs() -> tuple[object, ...]:
    return torch.randn(3, 8), torch.tensor(True)
