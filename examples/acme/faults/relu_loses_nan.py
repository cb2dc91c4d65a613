"""`relu` turns NaN into 0."""

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    "AcmeBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("relu"),
    needs=Needs.NON_FINITE,
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return torch.nn.ReLU()


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1.0, torch.nan]),)
