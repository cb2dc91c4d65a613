"""Sigmoid is up to 0.0007 off, however small its result. SiLU, GLU and LSTM inherit that."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sigmoid"),
    off_by=OffBy(absolute=7e-4),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.sigmoid


def inputs() -> tuple[object, ...]:
    return (torch.linspace(-30, 30, 256),)
