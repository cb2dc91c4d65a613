"""One case for each way in which kernels split their work. No size divides evenly."""

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired, trained

_PICTURE, _ROWS = (1, 19, 67, 61), (263, 509)

_LAYERS = {
    "conv2d": lambda: nn.Conv2d(19, 37, 3, padding=1),
    "pointwise": lambda: nn.Conv2d(19, 67, 1),
    "depthwise": lambda: nn.Conv2d(19, 19, 3, groups=19),
    "transposed": lambda: nn.ConvTranspose2d(19, 11, 2, stride=2),
}
_OF_A_PICTURE = {
    "max_pool": lambda x: F.max_pool2d(x, 3, 2),
    "avg_pool": lambda x: F.avg_pool2d(x, 2),
    "global_mean": lambda x: x.mean((-1, -2), keepdim=True),
    "resize": lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"),
    "pad": lambda x: F.pad(x, (1, 2, 3, 0)),
    "permute": lambda x: x.permute(0, 3, 1, 2).contiguous(),
    "cat": lambda x: torch.cat([x, x.relu()], 1),
}
_OF_ROWS = {
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "layer_norm": lambda x: F.layer_norm(x, x.shape[-1:]),
    "sum": lambda x: x.sum(0),
    "argmax": lambda x: x.argmax(-1),
    "where": lambda x: torch.where(x > 0, x, x.erf()),
}


def _case(module: nn.Module, *shapes: tuple[int, ...]) -> Case:
    """Special values are for the other suites, whose cases are cheap."""
    return Case(module, [tensor(shape) for shape in shapes], styles=())


@cases(rows=[67], tier=Tier.SMOKE)
@cases(rows=[1, 5], tier=Tier.CORE)
@cases(rows=[67], dtype=[torch.float16], tier=Tier.CORE)
def linear(rows: int) -> Case:
    return _case(trained(nn.Linear(256, 1031)), (rows, 256))


@cases(layer=["conv2d"], tier=Tier.SMOKE)
@cases(layer=["pointwise", "depthwise", "transposed"], tier=Tier.CORE)
def convolution(layer: str) -> Case:
    return _case(trained(_LAYERS[layer]()), _PICTURE)


@cases(tier=Tier.CORE)
def bmm() -> Case:
    return _case(Wired(torch.bmm), (7, 67, 61), (7, 61, 131))


@cases(other=[_ROWS], tier=Tier.SMOKE)
@cases(other=[(263, 1), (509,)], tier=Tier.CORE)
def add(other: tuple[int, ...]) -> Case:
    return _case(Wired(torch.add), _ROWS, other)


@cases(op=list(_OF_A_PICTURE), tier=Tier.CORE)
def picture(op: str) -> Case:
    return _case(Wired(_OF_A_PICTURE[op]), _PICTURE)


@cases(op=list(_OF_ROWS), tier=Tier.CORE)
def rows(op: str) -> Case:
    return _case(Wired(_OF_ROWS[op]), _ROWS)


@cases(tier=Tier.CORE)
def attention() -> Case:
    return _case(Wired(F.scaled_dot_product_attention), *[(1, 5, 67, 32)] * 3)
