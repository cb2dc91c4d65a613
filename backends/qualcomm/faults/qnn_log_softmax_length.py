"""`log_softmax` is too low if its rows have one element more than a multiple of 64."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log_softmax") and op.rank and op.shape[op["dim"]] % 64 == 1,
    off_by=ANY_VALUE,
    split_from="qnn_overflows_inside",
)


def model() -> object:
    return lambda x: x.log_softmax(-1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 65),)
