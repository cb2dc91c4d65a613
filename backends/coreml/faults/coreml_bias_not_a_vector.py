"""A linear layer whose bias must be broadcast fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op["bias"] and op["bias"].shape != op.shape[-1:],
    error="AssertionError|Size of the bias",
    flow="coreml_mil",
)


def model() -> object:
    layer = torch.nn.Linear(4, 5)
    layer.bias = torch.nn.Parameter(torch.randn(1, 5))
    return layer


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4),)
