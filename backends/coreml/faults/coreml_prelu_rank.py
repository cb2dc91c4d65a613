"""PReLU with a slope for each channel fails to lower off rank 4."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("prelu") and op.rank != 4,
    error="prelu op: rank",
    flow="coreml_mil",
)


def model() -> object:
    return torch.nn.PReLU(3).apply(lambda layer: torch.nn.init.normal_(layer.weight))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 5),)
