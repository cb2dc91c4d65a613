"""`expm1` and ELU have only four right digits, from a short series that they use up to 0.35."""

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("expm1", "elu", "selu", "celu") and is_float(op),
    # The first term left out, x**5 / 120, is this share of the result at -0.35.
    off_by=OffBy(relative=1.5e-4),
)


def model() -> object:
    return torch.expm1


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.349, -0.349]),)
