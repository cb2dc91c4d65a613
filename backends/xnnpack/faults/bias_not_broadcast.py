"""A linear layer's bias is not broadcast: a short one is read past its end."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    bias = op["bias"] if op.is_a("linear") else op["self"] if op.is_a("addmm") else None
    return bias and bias.is_weight and bias.shape not in (op.shape[-1:], (1, *op.shape[-1:]))


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    # In int8 by channel, it has fewer elements than scales.
    error="^wrong values|SIGSEGV|SIGBUS|out of bounds|quantization scales|^IndexError: tuple",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 3))
        self.bias = nn.Parameter(torch.ones(1))

    def forward(self, x: torch.Tensor) -> object:
        return F.linear(x, self.weight, self.bias)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
