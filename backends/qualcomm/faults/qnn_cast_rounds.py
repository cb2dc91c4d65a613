"""A cast from a float to int64 rounds, where it should truncate."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("to", "to_dim_order")
        and op.dtype == torch.int64
        and op.input.dtype in (torch.float16, torch.float32)
    ),
    off_by=OffBy(absolute=1),
)


def model() -> object:
    return lambda x: x.long()


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.6, 1.7, -2.8]),)
