"""A grouped convolution is wrong unless each group's channels, in and out, are a multiple of 4.

The shader gives each group whole texels, of four channels.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _splits_texel(op: Op) -> bool:
    if not op.is_a("conv2d", "convolution") or op.rank != 4 or op["transposed"]:
        return False
    groups, (outputs, per_group, *kernel) = op["groups"], op["weight"].shape
    is_depthwise = (outputs, per_group) == (groups, 1)
    is_uneven = per_group % 4 or outputs // groups % 4
    return bool(groups > 1 and is_uneven and not is_depthwise and kernel != [1, 1])


FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=_splits_texel,
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Conv2d(4, 6, 3, groups=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 6, 6),)
