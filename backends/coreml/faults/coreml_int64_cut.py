"""int64 is cut to 32 bits, in sums of int32 too."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.dtype == torch.int64 for tensor in [op, *op.inputs]),
    needs=Needs.HUGE,
    flow="coreml_mil",
    off_by=ANY_VALUE,
)


def model() -> object:
    return torch.neg


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**40]),)
