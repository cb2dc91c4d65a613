"""In dynamic int8, a float16 transposed convolution fails to load."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_transposed = op.is_a("conv_transpose2d") or (op.is_a("convolution") and op["transposed"])
    return is_transposed and op.dtype == torch.float16 and op.is_dynamically_quantized


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Failed to create deconvolution node",
    avoidable=False,
    workaround="Use float32. The portable kernels abort on it too.",
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return nn.ConvTranspose2d(3, 4, 3).half()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 6).half(),)
