"""Operators that make a tensor. Each result meets an input, so that there is work to run."""

import torch

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import Shape, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import DYNAMIC_ROWS


@cases(span=[(0, 7, 1), (9, -4, -2), (0.5, 1.15, 0.1)])
def arange(span: tuple[float, float, float]) -> Case:
    return Case(lambda x: x + torch.arange(*span), [tensor((3, 7))])


@cases(shape=DYNAMIC_ROWS)
def arange_to_size(shape: Shape) -> Case:
    return Case(lambda x: x + torch.arange(x.shape[-1]), [tensor(shape)])


@cases(tier=Tier.CORE)
@cases(dtype=[torch.float16, torch.float64])
@cases(dtype=[torch.int64], value=[2**53 + 1])
@cases(shape=DYNAMIC_ROWS)
def full(shape: Shape = (3, 7), value: float = 0.1) -> Case:
    return Case(lambda x: x + torch.full(x.shape, value, dtype=x.dtype), [tensor(shape)])


@cases()
@cases(layout=["channels_last"])
@cases(dtype=[torch.int32], value=[2.7])
def full_like(value: float = 0.1) -> Case:
    return Case(lambda x: x + torch.full_like(x, value), [tensor(IMAGE)])


@cases(op=["zeros_like", "ones_like"])
def constant_like(op: str) -> Case:
    return Case(lambda x: getattr(torch, op)(x) - x, [tensor(IMAGE)])


@cases(dtype=[torch.float32, torch.float64])
def scalar_tensor() -> Case:
    return Case(lambda x: x * torch.scalar_tensor(0.1, dtype=x.dtype), [tensor((3, 7))])


@cases()
def fill() -> Case:
    return Case(lambda x: x + torch.fill(x, 0.1), [tensor((3, 7))])


@cases()
def empty() -> Case:
    return Case(lambda x: torch.empty(3, 7).copy_(x), [tensor((3, 7))])


@cases(strides=[(7, 1), (1, 3)])
def empty_strided(strides: tuple[int, int]) -> Case:
    return Case(lambda x: torch.empty_strided((3, 7), strides).copy_(x), [tensor((3, 7))])


@cases()
def dropout() -> Case:
    """Outside training it is the identity."""
    return Case(lambda x: torch.native_dropout(x, 0.5, False)[0], [tensor((3, 7))])
