"""`mm` over an inner dimension of 0 leaves its result unwritten, where it should be zeros."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("mm") and op.input.shape[-1] == 0,
    workaround="Give zeros yourself when that dimension is empty.",
    off_by=ANY_VALUE,
)


def model() -> object:
    # The product is given the memory that the first result has used.
    return lambda left, right, other: ((other * 3).exp().sum(), left @ right)


def inputs() -> tuple[object, ...]:
    return torch.randn(5, 0), torch.randn(0, 10), torch.randn(5, 10)
