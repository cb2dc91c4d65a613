"""`max` over a dimension is partitioned in forms that the delegate rejects.

It becomes an `amax`, whose limits on `dim` and `keepdim` the partitioner does not apply to it.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("max") and op.gives("dim") and not (op["keepdim"] and op["dim"] in (2, 3))
    ),
    error="amax.default only supports|non-NHWC compatible",
)


def model() -> object:
    return lambda x: x.max(1).values


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
