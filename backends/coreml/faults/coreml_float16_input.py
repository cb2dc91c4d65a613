"""A float16 input fails to lower for the default target, iOS 15."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(own.dtype == torch.float16 for own in [op, *op.inputs]),
    error="To use fp16 input",
    workaround="Set `minimum_deployment_target`, or use `--guard`.",
    flow="coreml_mil",
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, dtype=torch.float16),)
