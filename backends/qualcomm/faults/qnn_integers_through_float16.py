"""Division passes integers through float16."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("div", "floor_divide", "remainder") and op.input.is_integer,
    off_by=ANY_VALUE,
    needs=Needs.HUGE,
    avoidable=False,
    split_from="qnn_large_integers",
)


def model() -> object:
    return torch.floor_divide


def inputs() -> tuple[object, ...]:
    return (torch.tensor([100_000_001], dtype=torch.int32), torch.tensor([7], dtype=torch.int32))
