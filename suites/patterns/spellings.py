"""Arguments that PyTorch fills out, and that reach a backend as they were written."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensor, weight
from etconform.harness.case import Case
from etconform.suites.patterns.steps import FINITE

_Operator = Callable[..., torch.Tensor]

_EXTENTS = {2: (8, 9), 3: (5, 6, 7)}


@cases(dims=[2], short=["stride", "padding", "dilation"], transposed=[False, True])
@cases(dims=[2], short=["output_padding"], transposed=[True])
@cases(dims=[3], short=["stride", "padding"])
def one_element_conv(dims: int, short: str, transposed: bool = False) -> Case:
    """A list of one number holds for every dimension, so its length does not give their count."""
    options: dict[str, Any] = {"stride": (2,) * dims} if transposed else {}
    options[short] = [1 if short == "output_padding" else 2]
    convolve = getattr(F, f"conv_transpose{dims}d" if transposed else f"conv{dims}d")
    operands = [tensor((1, 4, *_EXTENTS[dims])), weight(tensor((4, 4, *(3,) * dims)))]
    return Case(lambda x, filters: convolve(x, filters, **options), operands)


_POOLS: dict[str, _Operator] = {
    "max": F.max_pool2d,
    "avg": lambda x, **options: F.avg_pool2d(x, count_include_pad=False, **options),
}
_SHORT = {"kernel_size": [3], "stride": [2], "padding": [1], "dilation": [2]}


@cases(pool=_POOLS, short=["kernel_size", "stride", "padding"])
@cases(pool={"max": F.max_pool2d}, short=["dilation"])
def one_element_pool(pool: _Operator, short: str) -> Case:
    options = {"kernel_size": (3, 2), short: _SHORT[short]}
    return Case(lambda x: pool(x, **options), [tensor((1, 3, 8, 10), values=FINITE)])
