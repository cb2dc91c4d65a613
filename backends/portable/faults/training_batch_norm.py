"""The batch norm that may update its statistics has no out variant."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("native_batch_norm_legit", "native_batch_norm_legit_functional"),
    error="no portable kernel for aten::_native_batch_norm",
    workaround="Call `eval()` before exporting.",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mean, self.variance = nn.Buffer(torch.zeros(3)), nn.Buffer(torch.ones(3))

    def forward(self, x: torch.Tensor) -> object:
        return F.batch_norm(x, self.mean, self.variance, training=True)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3),)
