"""`log_softmax` of a rank-0 tensor is always 0, even of NaN or ∞."""

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log_softmax") and op.input.rank == 0,
    needs=Needs.NON_FINITE,
    split_from="rank_0_dimension",
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return lambda x: x.log_softmax(0)


def inputs() -> tuple[object, ...]:
    return (torch.tensor(torch.nan),)
