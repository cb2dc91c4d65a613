"""The partitioner raises on arithmetic with dynamic sizes, as `flatten` and 3-D max pooling
have.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        (op.is_a("add", "sub", "mul", "floordiv", "mod") and op.dtype is None)
        or (op.is_a("max_pool3d") and op.is_dynamic)
    ),
    error="has no attribute 'namespace'",
)


def model() -> object:
    return lambda x: x.reshape(x.shape[0] * 2, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return (({0: torch.export.Dim("batch", max=8)},),)
