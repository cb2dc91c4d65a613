"""A clamp with one bound turns ∞ into the largest float."""

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("clamp") and None in (op["min"], op["max"]),
    needs=Needs.NON_FINITE,
    flow="coreml_mil",
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return lambda x: x.clamp(min=0.1)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1.0, torch.inf]),)
