"""In float32, `exp` is infinite from 88.38, though its result fits up to 88.72.

The kernel splits its result into a power of two and a factor near 1. It rounds that power to the
nearest, so above 2^127.5 it takes 2^128, which float32 cannot hold.
"""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("exp") and op.dtype == torch.float32,
    # Few models come so near to overflowing, and the guard would keep out every `exp`.
    avoidable=False,
    workaround="Clamp the argument to 88.",
    off_by=OffBy(each=lambda op, operands, result: (result > 2**127.499) & (result < 2.0**128)),
)


def model() -> object:
    return torch.exp


def inputs() -> tuple[object, ...]:
    return (torch.tensor([88.3, 88.4, 88.7]),)
