"""Negative padding is partitioned, though MIL has none."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op["pad"] and min(op["pad"]) < 0,
    error="pad must be non-negative",
    flow="coreml_mil",
    split_from="coreml_pad_forms",
)


def model() -> object:
    return lambda x: F.pad(x, (-1, 2))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5),)
