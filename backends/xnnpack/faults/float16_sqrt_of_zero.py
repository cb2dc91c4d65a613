"""In float16, `sqrt(-0)` is NaN."""

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sqrt") and op.dtype == torch.float16,
    needs=Needs.ZERO,
    processors=["x86-avx2", "native"],
    off_by=OffBy(each=lambda op, operands, result: operands[0] == 0),
)


def model() -> object:
    return torch.sqrt


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-0.0, 0.0, 4.0], dtype=torch.float16),)
