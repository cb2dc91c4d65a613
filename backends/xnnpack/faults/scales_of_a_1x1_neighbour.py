"""In dynamic int8, a convolution is wrong if it shares its input with a plain 1x1 convolution."""

import torch
from torch import nn

from etconform.backends.xnnpack.flows import dynamic_grid
from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _is_dynamic_int8(op: Op) -> bool:
    sources = op.node.all_input_nodes
    return op.is_a("conv2d") and "dequantize_per_tensor.tensor" in str(sources[0].target)


def _matches(op: Op) -> object:
    """The input has one set of scales, which is by pixel, and the other layer reads it by image."""
    readers = filter(_is_dynamic_int8, op.input.users) if _is_dynamic_int8(op) else ()
    return len(set(map(dynamic_grid, readers))) > 1


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    flow="xnnpack_dynamic_int8_per_channel",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wide, self.narrow = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 1)

    def forward(self, x: torch.Tensor) -> object:
        return self.wide(x) + self.narrow(x)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 6, 6),)
