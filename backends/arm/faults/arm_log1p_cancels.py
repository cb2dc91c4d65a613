"""`log1p` and `logsigmoid` lose digits of small results, since above 0.001 they add the 1."""

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log1p", "log_sigmoid") and is_float(op),
    off_by=OffBy(each=lambda op, operands, result: torch.finfo(op.dtype or torch.float32).eps),
)


def model() -> object:
    return lambda x: torch.log1p(x.abs())


def inputs() -> tuple[object, ...]:
    return (torch.linspace(1e-3, 2e-3, 16),)
