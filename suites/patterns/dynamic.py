"""Dynamic sizes that have to travel through several layers, and across partitions."""

import torch
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import Shape, Size, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Step, Wired, conv, in_sequence, linear, op, pick
from etconform.suites.patterns.tables import CONSUMERS

_BATCH = Size("batch", 2, low=1, high=5)
_TOKENS = Size("tokens", 5, low=1, high=9)

_PICTURES = {
    "batch": (_BATCH, 3, 6, 8),
    "area": (2, 3, Size("height", 3, 2, 6, multiple=2), Size("width", 4, 2, 7, multiple=2)),
}
_MIDDLES = CONSUMERS | {
    "flip": op(torch.flip, (-1,)),
    "strided": conv(nn.Conv2d, 4, 2, stride=2),
    "transposed": conv(nn.ConvTranspose2d, 4, 2, stride=2),
}


@cases(sizes=pick(_PICTURES, "area"), middle=pick(_MIDDLES, "max_pool"), tier=Tier.SMOKE)
@cases(sizes=pick(_PICTURES, "batch"), middle=pick(_MIDDLES, "flip"), tier=Tier.CORE)
@cases(sizes=_PICTURES, middle=pick(_MIDDLES, "avg_pool global_pool cat_dim1"))
@cases(sizes=pick(_PICTURES, "area"), middle=pick(_MIDDLES, "strided transposed nearest flip"))
def dynamic_convs(sizes: Shape, middle: Step) -> Case:
    return in_sequence(sizes, conv(nn.Conv2d, 4, 3, padding=1), middle, conv(nn.Conv2d, 5, 1))


_SEQUENCES: dict[str, Shape] = {"tokens": (2, _TOKENS, 8), "both": (_BATCH, _TOKENS, 8)}


@cases(sizes=pick(_SEQUENCES, "tokens"), middle=pick(_MIDDLES, "gelu"), tier=Tier.SMOKE)
@cases(sizes=pick(_SEQUENCES, "both"), middle=pick(_MIDDLES, "layer_norm"), tier=Tier.CORE)
@cases(sizes=pick(_SEQUENCES, "tokens"), middle=pick(_MIDDLES, "softmax_dim1 mean_dim1 cat_dim1"))
@cases(sizes=pick(_SEQUENCES, "both"), middle={"merge": op(torch.flatten, 0, 1)})
def dynamic_linears(sizes: Shape, middle: Step) -> Case:
    return in_sequence(sizes, linear(6), middle, linear(3))


@cases(tier=Tier.CORE)
def size_as_value() -> Case:
    def model(layer: nn.Module, positions: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return layer(x + positions[: x.shape[1]]).sum(1) / x.shape[1]

    # One row to spare: a slice that may be the whole table makes export specialise.
    positions = torch.randn(_TOKENS.high + 1, 8)
    return Case(Wired(model, nn.Linear(8, 3), positions), [tensor(_SEQUENCES["tokens"])])
