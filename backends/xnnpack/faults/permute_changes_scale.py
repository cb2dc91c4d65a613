"""An int8 permutation fails to load if its result has another scale than its input."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op

_PERMUTING = ("permute", "transpose", "movedim", "moveaxis", "swapaxes", "swapdims", "t", "mT")


def _matches(op: Op) -> object:
    """The partitioner compares the scales and zero points around a slice, and not around this."""
    if not (op.is_a(*_PERMUTING) and op.input_scale and len(op.node.users) == 1):
        return False
    (before,), (after,) = op.node.all_input_nodes, op.node.users
    return Op(after).is_a("quantize_per_tensor") and before.args[1:3] != after.args[1:3]


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Failed to create static transpose node",
    workaround="Write it as `permute` or `transpose`, through which the quantizer keeps the scale.",
    flow="xnnpack_static_int8_per_channel",
)


class _Joined(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor, wider: torch.Tensor) -> torch.Tensor:
        return torch.cat((wider, self.linear(x).movedim(0, 1)))


def model() -> object:
    return _Joined()


def inputs() -> tuple[object, ...]:
    return torch.randn(3, 4), 10 * torch.randn(2, 3)
