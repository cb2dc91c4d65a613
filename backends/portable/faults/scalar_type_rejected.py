"""`add` rejects a scalar that promotes its tensor, as a float does integers."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("add") and op.scalars and (op.input.is_integer or op.input.dtype == torch.bool)
    ),
    error="check_alpha_type",
    workaround="Cast the tensor first.",
)


def model() -> object:
    return lambda x: torch.ops.aten.add.Scalar(x, 1.5)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1, 2], dtype=torch.int32),)
