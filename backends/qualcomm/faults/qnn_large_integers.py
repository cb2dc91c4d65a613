"""int64 is cut to 32 bits, and some int32 arithmetic goes through float16."""

import torch

from etconform.harness.faults.fault import Fault, Needs

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(
        tensor.dtype in (torch.int32, torch.int64) for tensor in [op, *op.inputs]
    ),
    needs=Needs.HUGE,
    # Its passes add the casts wherever the node runs.
    avoidable=False,
)


def model() -> object:
    return torch.neg


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**40]),)
