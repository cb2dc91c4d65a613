"""With the weight cache on, int8 layers with equal weights and no bias share their scales."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _is_unbiased_int8(op: Op) -> bool:
    """The cache knows a layer by its weight and its bias, whose integers depend on scales."""
    if not op.is_a("linear", *CONVOLUTIONS) or op["weight"].dtype != torch.int8:
        return False
    return not op["bias"] or (op["bias"].values is not None and not op["bias"].values.any())


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: _is_unbiased_int8(op) and any(map(_is_unbiased_int8, op.twins)),
    flow="xnnpack_static_int8_per_channel",
    workaround="`--guard` avoids it, and so does `weight_cache_enabled=false` in the app.",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(12, 6, bias=False)

    def forward(self, small: torch.Tensor, large: torch.Tensor) -> object:
        return self.layer(small), self.layer(large)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return torch.randn(3, 12), 10 * torch.randn(3, 12)
