"""NNCF fails on `cond` and loops, whose bodies it takes for tensors."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_nested,
    error="object has no attribute .shape.",
    avoidable=False,
    flow="openvino_int8",
)


def model() -> object:
    return lambda x, flag: torch.cond(flag, torch.tanh, torch.neg, (x,))


def inputs() -> tuple[object, ...]:
    return torch.randn(3, 8), torch.tensor(True)
