"""A convolution whose filters are computed, even from a weight, is quantized and then fails to
lower.
"""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("conv2d") and not op["weight"].is_weight,
    error="unsupported param type",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.randn(4, 3))

    def forward(self, x: torch.Tensor) -> object:
        return F.conv2d(x, self.matrix[:, :, None, None])


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 6).contiguous(memory_format=torch.channels_last),)
