"""RMS norm misplaces its epsilon."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("rms_norm"),
    flow="coreml_mil",
)


def model() -> object:
    return nn.RMSNorm(5, eps=0.1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 5),)
