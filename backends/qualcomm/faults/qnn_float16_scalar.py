"""A scalar beyond 65,504 becomes infinite beside a float16 tensor."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("add", "sub", "mul", "div")
        and op.dtype == torch.float16
        and any(abs(s) > 65504 for s in op.scalars)
    ),
    off_by=ANY_VALUE,
    avoidable=False,
    workaround="Apply it in two steps.",
)


def model() -> object:
    return lambda x: x / 1e5


def inputs() -> tuple[object, ...]:
    return (torch.tensor([3e4, -5e3]).half(),)
