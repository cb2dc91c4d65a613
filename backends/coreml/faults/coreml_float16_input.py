"""A float16 input fails to lower for iOS 15, which is coremltools' default."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.dtype == torch.float16 for tensor in [op, *op.inputs]),
    error="To use fp16 input",
    workaround="Set `minimum_deployment_target`, or use `--guard`.",
    flow="coreml_ios15",
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, dtype=torch.float16),)
