"""An operator that it asks to keep whole, and then rejects, is neither delegated nor decomposed."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op

_WHOLE = (
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "elu",
    "floor_divide",
    "hardsigmoid",
    "hardswish",
    "instance_norm",
    "leaky_relu",
    "linear",
    "matmul",
    "pixel_shuffle",
    "pixel_unshuffle",
    "prelu",
    "reflection_pad1d",
    "reflection_pad2d",
    "rms_norm",
    "stack",
)


def _is_rejected(op: Op) -> object:
    if op.is_a(*_WHOLE) and any(tensor.is_dynamic for tensor in op.inputs):
        return True
    if op.is_a("adaptive_avg_pool1d", "adaptive_avg_pool2d"):
        sizes = zip(op.input.shape[2:], op.shape[2:], strict=True)
        return op.rank != len(op["output_size"]) + 2 or any(a % b for a, b in sizes if b)
    return (
        op.is_a("col2im", "scatter_add", "scatter_reduce")
        or (op.is_a("scatter") and op["src"])
        # Its quantizer annotates what is around these, and not the `stack` inside them.
        or (op.is_a("lstm", "gru") and op.has_quantized_operand)
        or (op.is_a("instance_norm") and op.rank == 3)
        or (op.is_a("linear") and op["bias"] and op["bias"].shape != op.shape[-1:])
        or (op.is_a("matmul") and any(tensor.rank == 1 for tensor in op.inputs))
    )


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=_is_rejected,
    error="RuntimeError: Node",
    split_from="qnn_dynamic_shape",
)


def model() -> object:
    return nn.AdaptiveAvgPool2d(5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 9),)
