"""int8 average pooling rounds its result to its input's grid, though the graph does not."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("avg_pool") and op.input_scale,
    off_by=OffBy(each=lambda op, operands, result: 0.5 * (op.input_scale or 0)),
    flow="openvino_int8",
)


def model() -> object:
    return nn.AvgPool3d(3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 6, 8),)
