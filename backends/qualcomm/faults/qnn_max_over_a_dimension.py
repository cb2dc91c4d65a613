"""`max` and `min` over a dimension lose half of their result if its first size is 2, which is
taken for values and indices.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("max", "min") and op.gives("dim") and op.shape[:1] == (2,),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.max(1).values


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4),)
