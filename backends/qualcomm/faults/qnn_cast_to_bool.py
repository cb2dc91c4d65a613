"""A cast to bool takes all that is under 1 for false. `any` and `all` inherit that."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("to", "to_dim_order", "any", "all") and op.dtype == torch.bool != op.input.dtype
    ),
    off_by=OffBy(
        each=lambda op, operands, result: op.is_a("any", "all") or (operands[0] < 1) & (result != 0)
    ),
)


def model() -> object:
    return lambda x: x.bool()


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.4, -3.0, 2.0]),)
