"""`expm1` subtracts 1 from `exp`, so it loses small results. CELU inherits that."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("expm1"),
    flow="coreml_mil",
    off_by=OffBy(each=lambda op, operands, result: torch.finfo(op.dtype).eps),
)


def model() -> object:
    return torch.expm1


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-9, 3e-7]),)
