"""`exp` loses NaN, and so does softmax."""

import math

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("exp", "softmax", "log_softmax"),
    off_by=WHERE_NOT_FINITE,
    needs=Needs.NON_FINITE,
    split_from="openvino_loses_nan",
)


def model() -> object:
    return torch.exp


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan] * 17),)
