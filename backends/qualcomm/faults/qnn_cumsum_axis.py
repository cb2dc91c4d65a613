"""A quantized `cumsum` is wrong over any dimension but the last."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("cumsum") and op.input_scale and op["dim"] not in (-1, op.rank - 1)
    ),
    off_by=ANY_VALUE,
    flow="qnn_8a8w",
)


def model() -> object:
    return lambda x: x.cumsum(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 6),)
