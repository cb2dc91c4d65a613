"""`argmax`, `sort` and `topk` do not take NaN for the largest value."""

import math

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("argmax", "argmin", "sort", "topk") or (op.is_a("max", "min") and op.gives("dim"))
    ),
    off_by=ANY_VALUE,
    needs=Needs.NON_FINITE,
    split_from="openvino_loses_nan",
)


def model() -> object:
    return lambda x: x.argmax(1)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[1.0, math.nan, 3.0, 2.0]]),)
