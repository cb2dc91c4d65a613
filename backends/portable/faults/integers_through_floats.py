"""`floor`, `ceil`, `trunc`, truncating division, `fmod`, `pow` and `sum` pass large integers
through floats.
"""

import torch

from etconform.harness.faults.fault import Fault, Needs

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("floor", "ceil", "trunc", "div", "fmod", "pow", "sum") and op.is_integer
    ),
    needs=Needs.HUGE,
)


def model() -> object:
    return torch.floor


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**24 + 1], dtype=torch.int32),)
