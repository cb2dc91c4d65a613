"""Normalization layers, with drawn weights and statistics."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import cases, pairs, varied
from etconform.harness.authoring.tensors import POSITIVE, Shape, TensorSpec, tensor, weight
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import DYNAMIC_IMAGE, LONG_ROWS, Source, supplied


def _affine(shape: Shape, source: Source) -> list[TensorSpec]:
    """A scale and a shift."""
    return supplied(tensor(shape), source) * 2


@varied(tier=Tier.SMOKE)
@cases(shape=[(4, 3), (2, 3, 7)], tier=Tier.CORE)
@cases(shape=[(2, 3, 2, 4, 5), (1, 17, 1, 1)])
@pairs(eps=[0.1], affine=[False])
@cases(running_stats=[False])
def batch_norm(
    shape: tuple[int, ...] = IMAGE,
    eps: float = 1e-5,
    affine: bool = True,
    running_stats: bool = True,
) -> Case:
    kinds = {4: torch.nn.BatchNorm2d, 5: torch.nn.BatchNorm3d}
    kind = kinds.get(len(shape), torch.nn.BatchNorm1d)
    layer = kind(shape[1], eps, affine=affine, track_running_stats=running_stats)
    # As made, the layer is the identity, which would hide a dropped operand.
    for values in layer.state_dict().values():
        if values.is_floating_point():
            values.uniform_(0.25, 2.0)
    return Case(layer, [tensor(shape)])


@cases()
def batch_norm_legit() -> Case:
    """The overload that training also uses; a layer in eval mode exports to another."""

    def model(*operands: torch.Tensor) -> torch.Tensor:
        return torch.ops.aten._native_batch_norm_legit(*operands, False, 0.1, 1e-5)[0]

    statistics = [tensor((3,)), tensor((3,), values=POSITIVE)]
    return Case(model, [tensor(IMAGE), *_affine((3,), "weight"), *statistics])


@varied(tier=Tier.SMOKE)
@cases(dims=[2], tier=Tier.CORE)
@pairs(dims=[3], eps=[0.1], affine=["absent"])
@cases(affine=["input"])
@cases(shape=[(65,), (3, 1), *LONG_ROWS])
@cases(shape=LONG_ROWS, dtype=[torch.float16])
def layer_norm(
    shape: tuple[int, ...] = IMAGE, dims: int = 1, eps: float = 1e-5, affine: Source = "weight"
) -> Case:
    over = shape[-dims:]
    operands = [tensor(shape), *_affine(over, affine)]
    return Case(lambda x, w=None, b=None: F.layer_norm(x, over, w, b, eps), operands)


@varied(tier=Tier.CORE)
@pairs(groups=[1, 4], eps=[0.1], affine=["absent"])
@cases(shape=[(3, 4, 17), (1, 4, 31, 33)])
@cases(shape=DYNAMIC_IMAGE)
def group_norm(
    shape: Shape = (2, 4, 5, 7), groups: int = 2, eps: float = 1e-5, affine: Source = "weight"
) -> Case:
    operands = [tensor(shape), *_affine(shape[1:2], affine)]
    return Case(lambda x, w=None, b=None: F.group_norm(x, groups, w, b, eps), operands)


@cases(tier=Tier.CORE)
@cases(affine=["absent"], eps=[0.1])
@cases(shape=[(2, 3, 17)])
@cases(dtype=[torch.float16])
@cases(layout=["channels_last"])
def instance_norm(shape: Shape = IMAGE, eps: float = 1e-5, affine: Source = "weight") -> Case:
    operands = [tensor(shape), *_affine(shape[1:2], affine)]
    return Case(lambda x, w=None, b=None: F.instance_norm(x, weight=w, bias=b, eps=eps), operands)


@cases(tier=Tier.CORE)
@cases(eps=[0.1])
@cases(dtype=[torch.float16, torch.bfloat16])
def rms_norm(eps: float = 1e-6) -> Case:
    operands = [tensor((2, 3, 17)), weight(tensor((17,)))]
    return Case(lambda x, scale: F.rms_norm(x, (17,), scale, eps), operands)


@cases(p=[1, 2])
def normalize(p: int) -> Case:
    return Case(lambda x: F.normalize(x, p), [tensor(IMAGE)])
