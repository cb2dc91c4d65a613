"""Layer norm is wrong at some shapes with an extent of 3, which a dynamic batch may reach.

Its sum needs a power of two of threads in each row, and those shapes are given three.
"""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _may_get_three_threads(op: Op) -> bool:
    if not op.is_a("layer_norm", "native_layer_norm") or op.rank > 4:
        return False
    batch, channels, height, width = (1, 1, 1, *op.shape)[-4:]
    # Four values of either dimension may share a texel.
    textures = (
        (math.ceil(width / 4), height, batch * channels),
        (width, height, batch * math.ceil(channels / 4)),
    )
    return op.is_dynamic or any(sorted(extents)[1] == 3 for extents in textures)


FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=_may_get_three_threads,
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.LayerNorm(8)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 5, 8),)


def more_inputs() -> list[tuple[object, ...]]:
    return [(torch.randn(1, 3, 5, 8),)]


def dynamic_shapes() -> object:
    return ({0: torch.export.Dim("batch", min=1, max=2)},)
