"""An int64 constant is cut to 32 bits."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("full") and op.dtype == torch.int64 and abs(op["fill_value"]) >= 2**31
    ),
    off_by=ANY_VALUE,
    avoidable=False,
)


def model() -> object:
    return lambda x: x + torch.full((2,), 2**40)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1, 2]),)
