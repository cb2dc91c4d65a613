"""The producers and consumers that families cross with each other."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from etconform.suites.patterns.steps import (
    PICTURE,
    SIGNAL,
    TOKENS,
    VOLUME,
    Dims,
    Step,
    batch_norm,
    conv,
    depthwise,
    layer_norm,
    linear,
    op,
    trained,
    with_constant,
)


class Producer(NamedTuple):
    shape: Dims
    step: Step


PRODUCERS = {
    "conv1d": Producer(SIGNAL, conv(nn.Conv1d, 4, 3)),
    "conv2d": Producer(PICTURE, conv(nn.Conv2d, 4, (2, 3))),
    "conv3d": Producer(VOLUME, conv(nn.Conv3d, 3, 2)),
    # Channels, height and width come out equal, so no shape check stops a wrong axis.
    "conv2d_cube": Producer((2, 3, 16, 16), conv(nn.Conv2d, 16, 1)),
    # With one channel or one pixel, the strides do not tell the two layouts apart.
    "conv2d_from_one_channel": Producer((2, 1, 6, 8), conv(nn.Conv2d, 4, (2, 3))),
    "conv2d_to_one_channel": Producer(PICTURE, conv(nn.Conv2d, 1, (2, 3))),
    "conv2d_to_one_pixel": Producer(PICTURE, conv(nn.Conv2d, 4, PICTURE[2:])),
    "depthwise": Producer(PICTURE, depthwise),
    "transposed": Producer((2, 3, 4, 5), conv(nn.ConvTranspose2d, 4, 3, stride=2)),
    "max_pool": Producer((2, 3, 8, 10), op(F.max_pool2d, 2)),
    "linear": Producer(TOKENS, linear(6)),
}

# Default initialisation leaves outputs near 1, so bounds lie within that, where they bite.
ACTIVATIONS: dict[str, Step] = {
    "relu": op(F.relu),
    "relu_inplace": op(F.relu, inplace=True),
    "relu6": op(F.relu6),
    "hardtanh": op(F.hardtanh, -0.25, 0.5),
    "clamp_positive": op(torch.clamp, 0.25, 0.75),
    "clamp_negative": op(torch.clamp, -0.75, -0.125),
    "clamp_max": op(torch.clamp, max=0.375),
    "leaky_relu": op(F.leaky_relu, 0.2),
    "elu": op(F.elu, 0.5),
    "gelu": op(F.gelu),
    "silu": op(F.silu),
    "hardswish": op(F.hardswish),
    "sigmoid": op(torch.sigmoid),
    "tanh": op(torch.tanh),
    "prelu": with_constant(lambda slope, x: F.prelu(x, slope), lambda s: (s[1],)),
}


def along(dims: Iterable[int]) -> dict[str, Step]:
    """Consumers that take an axis, which a change of layout has to renumber."""
    table: dict[str, Step] = {}
    for dim in dims:
        table |= {
            f"softmax_dim{dim}": op(F.softmax, dim),
            f"log_softmax_dim{dim}": op(F.log_softmax, dim),
            f"argmax_dim{dim}": op(torch.argmax, dim),
            f"cat_dim{dim}": op(lambda x, dim: torch.cat((x, x.relu()), dim), dim),
            f"slice_dim{dim}": op(lambda x, dim: x.narrow(dim, 1, x.shape[dim] - 1), dim),
        }
        for name in ("mean", "sum", "amax"):
            reduce = getattr(torch, name)
            table[f"{name}_dim{dim}"] = op(reduce, dim)
            table[f"{name}_dim{dim}_keepdim"] = op(reduce, dim, keepdim=True)
    return table


ANY_RANK: dict[str, Step] = {
    "add_scalar": op(torch.add, 1.5),
    "add_row": with_constant(torch.add, lambda s: s[-1:]),
    "mul_channel": with_constant(torch.mul, lambda s: (s[1], *[1] * (len(s) - 2))),
    "sub_from_constant": with_constant(torch.sub, lambda s: s),
    "maximum_rank0": with_constant(torch.maximum, lambda s: ()),
    "transpose": op(torch.transpose, -1, -2),
    "channels_to_end": op(torch.movedim, 1, -1),
    "flatten": op(torch.flatten, 1),
    "unsqueeze": op(torch.unsqueeze, 2),
    "select": op(torch.select, 1, -1),
    "split": op(torch.chunk, 2, -1),
    "pad_constant": op(F.pad, (1, 2, 0, 1), value=0.5),
    "layer_norm": layer_norm,
    "linear": linear(7),
}

SPATIAL: dict[str, Step] = {
    "max_pool": op(F.max_pool2d, 2),
    "max_pool_ceil": op(F.max_pool2d, 3, 2, ceil_mode=True),
    "max_pool_unbatched": op(lambda x: F.max_pool2d(x[0], 2)),
    "avg_pool": op(F.avg_pool2d, 2, count_include_pad=False),
    "avg_pool_padded": op(F.avg_pool2d, 3, 2, 1),
    "global_pool": op(F.adaptive_avg_pool2d, 1),
    "mean_spatial": op(torch.mean, (2, 3)),
    "nearest": op(F.interpolate, scale_factor=2.0),
    "bilinear": op(F.interpolate, (7, 11), mode="bilinear", align_corners=True),
    "bilinear_fractional": op(F.interpolate, scale_factor=1.7, mode="bilinear"),
    "pad_zero": op(F.pad, (1, 2, 0, 1)),
    "pad_channels": op(F.pad, (0, 0, 0, 0, 1, 2)),
    "pad_reflect": op(F.pad, (1, 2, 0, 1), "reflect"),
    "pad_negative": op(F.pad, (-1, 2, 1, -1)),
    "channels_from_end": op(torch.permute, (0, 3, 1, 2)),
    "view_rank4": op(lambda x: x.reshape(x.shape[0], x.shape[3], x.shape[1], x.shape[2])),
    "pixel_shuffle": op(F.pixel_shuffle, 2),
    "group_norm": lambda s: trained(nn.GroupNorm(2, s[1])),
    "instance_norm": lambda s: trained(nn.InstanceNorm2d(s[1], affine=True)),
}

CONSUMERS = ACTIVATIONS | along((0, 1, 2, 3, -1)) | ANY_RANK | SPATIAL | {"batch_norm": batch_norm}
