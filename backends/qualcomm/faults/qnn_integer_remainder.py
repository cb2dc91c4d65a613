"""int32 `remainder` is wrong, since it is worked out from a quotient that is taken for an
integer.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("remainder") and op.dtype == torch.int32,
    off_by=ANY_VALUE,
    # A pass takes it apart, wherever it runs.
    avoidable=False,
)


def model() -> object:
    return lambda x: x % -3


def inputs() -> tuple[object, ...]:
    return (torch.arange(-9, 9, dtype=torch.int32),)
