"""`add` with `alpha` swaps its operands when the first has one element.

The kernel exchanges them to reach its fast path, and leaves `alpha` on the second.
"""

import math

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("add", "sub") and op["alpha"] != 1 and math.prod(op.input.shape) == 1
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda a, b: torch.add(a, b, alpha=3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1), torch.randn(4))
