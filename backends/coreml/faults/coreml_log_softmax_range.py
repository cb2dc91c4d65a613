"""`log_softmax` is the log of softmax, so it stops at -103."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log_softmax"),
    flow="coreml_mil",
)


def model() -> object:
    return lambda x: x.log_softmax(0)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0, 500.0]),)
