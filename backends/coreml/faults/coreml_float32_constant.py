"""In float16, norms and several activations are given float32 constants, which MIL rejects."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.dtype == torch.float16
        and op.is_a(
            *("group_norm", "instance_norm", "layer_norm", "rms_norm", "hardtanh", "selu"),
            *("threshold", "atan2", "log10", "log2", "var"),
        )
    ),
    error="must have the same data type",
    flow="coreml_mil",
)


def model() -> object:
    return torch.log10


def inputs() -> tuple[object, ...]:
    return (torch.ones(4, dtype=torch.float16),)
