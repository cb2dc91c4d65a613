"""Many operators are partitioned with integers or booleans, which MIL rejects."""

import torch

from etconform.harness.faults.fault import Fault

_FLOAT_ONLY = ("amax", "atan", "ceil", "exp", "floor", "relu", "round", "sqrt")


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*_FLOAT_ONLY) and (op.input.is_integer or op.input.dtype == torch.bool)
    ),
    error="expects tensor or scalar of dtype",
    flow="coreml_mil",
)


def model() -> object:
    return torch.ceil


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1, 2], dtype=torch.int32),)
