"""`pow` rejects a boolean tensor with a boolean exponent."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pow") and op.scalars and op.input.dtype == torch.bool,
    error="canCast",
    workaround="Cast the tensor first.",
    split_from="scalar_type_rejected",
)


def model() -> object:
    return lambda x: x.pow(True)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([True, False]),)
