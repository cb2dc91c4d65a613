"""`sum`, `remainder`, adaptive pooling and bilinear resizing compute float64 in float32."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.dtype == torch.float64
        and op.is_a("sum", "remainder", "adaptive_avg_pool2d", "upsample_bilinear2d")
    ),
)


def model() -> object:
    return lambda x: x.sum(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 50, dtype=torch.float64),)
