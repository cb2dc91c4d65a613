"""int64 is cut to 32 bits."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.dtype == torch.int64 for tensor in [op, *op.inputs]),
    off_by=ANY_VALUE,
    needs=Needs.HUGE,
    # Its passes add the casts wherever the node runs.
    avoidable=False,
)


def model() -> object:
    return torch.neg


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**40]),)
