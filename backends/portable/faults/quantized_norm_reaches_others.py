"""`prepare_pt2e` folds a batch norm into a layer whose result or weight is also used without it."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> bool:
    layer = op.input
    is_folded = layer.is_a(*CONVOLUTIONS) or (layer.is_a("linear") and layer.rank == 2)
    if "batch_norm" not in op.name or not is_folded:
        return False
    sharers = (user for part in layer.inputs[1:] for user in part.users)
    readers = (reader for sharer in sharers for reader in sharer.users)
    return any("batch_norm" not in one.name and not one.is_a("sym_size") for one in readers)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="changes the model, even with no rounding",
    workaround="Put a `clone()` between the layer and the norm.",
    flow="xnnpack_static_int8_per_channel",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer, self.norm = nn.Linear(3, 4), nn.BatchNorm1d(4)
        nn.init.constant_(self.norm.weight, 3.0)

    def forward(self, x: torch.Tensor) -> object:
        y = self.layer(x)
        return self.norm(y) + y


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
