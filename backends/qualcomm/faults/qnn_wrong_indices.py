"""`sort`, `topk` and max pooling give wrong indices."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sort", "topk", "max_pool2d_with_indices"),
)


def model() -> object:
    return lambda x: tuple(x.topk(3))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 9),)
