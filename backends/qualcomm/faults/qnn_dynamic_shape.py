"""An operator with a dynamic shape fails to run, or is neither delegated nor decomposed."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.is_dynamic for tensor in [op, *op.inputs]),
    error="RuntimeError: Node|resize a bounded tensor|SymInt",
)


def model() -> object:
    return nn.Linear(4, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return ({0: torch.export.Dim("batch", max=8)},)
