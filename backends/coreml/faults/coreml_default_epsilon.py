"""`reciprocal`, `rsqrt` and `log` add MIL's default epsilon."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("reciprocal", "rsqrt", "log", "log2", "log10"),
    flow="coreml_mil",
)


def model() -> object:
    return torch.rsqrt


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-12, 0.0]),)
