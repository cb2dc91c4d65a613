"""In int8, ReLU or ReLU6 after a convolution or a linear layer is lost if its result shares
a scale with negative values, as in a concatenation.

Fusing it raises the lower limit of the layer's grid, which nothing then reads.
"""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> bool:
    if not (op.is_a("relu") or (op.is_a("hardtanh") and op["min_val"] == 0)):
        return False
    layer, users = Op(op.node.all_input_nodes[0]), [Op(user) for user in op.node.users]
    if not layer.is_a("linear", *CONVOLUTIONS) or [u.name for u in users] != [
        "quantize_per_tensor"
    ]:
        return False
    grid = users[0]
    reaches_top = op.is_a("relu") or (
        round(op["max_val"] / grid["scale"]) + grid["zero_point"] >= grid["quant_max"]
    )
    return len(layer.users) == 1 and reaches_top and grid["zero_point"] > grid["quant_min"]


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    off_by=OffBy(each=lambda op, operands, result: operands[0] < 0),
    flow="arm_tosa_int",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grow = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> object:
        return torch.cat((x, self.grow(x).relu()), -1)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(6, 4),)
