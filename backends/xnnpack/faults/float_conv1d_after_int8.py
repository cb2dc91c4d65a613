"""A 1-D convolution that stays in float is taken for int8 if its input was, and fails. A batch norm
of rank 3 becomes one.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    if "batch_norm" in op.name:
        return op.rank == 3 and op.input_scale
    is_1d = op.is_a(*CONVOLUTIONS) and op["weight"].rank == 3
    return is_1d and op.input_scale and op["weight"].dtype != torch.int8


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Weight and Input should both be quantized|Failed to create .*convolution node",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    # The quantizer leaves a grouped transposed convolution in float.
    return nn.Sequential(nn.Conv1d(2, 4, 1), nn.ConvTranspose1d(4, 4, 2, groups=2))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5),)
