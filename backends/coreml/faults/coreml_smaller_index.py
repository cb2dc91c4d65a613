"""`gather` and `scatter` with an index that is smaller than their input fail to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("gather", "scatter", "scatter_add") and op["index"].shape != op.input.shape
    ),
    error="^AssertionError",
    flow="coreml_mil",
)


def model() -> object:
    return lambda x, index: x.gather(1, index)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4), torch.tensor([[0, 2]]))
