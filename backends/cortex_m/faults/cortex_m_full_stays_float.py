"""A tensor from `full` or its like stays in float, and the next kernel reads it as int8.

Its quantizing is folded away, for a pass of Arm's that Cortex-M does not run.
"""

import torch

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import ANY_VALUE, Fault

_MADE = (
    "full",
    "full_like",
    "zeros",
    "zeros_like",
    "ones",
    "ones_like",
    "new_full",
    "new_zeros",
    "new_ones",
    "arange",
    "eye",
    "linspace",
)

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: any(other.is_a(*_MADE) and not other.is_integer for other in op.inputs),
    error="^wrong values|Expecting input to have dtype",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x + torch.full((2, 4), 1.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
