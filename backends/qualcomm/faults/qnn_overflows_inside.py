"""Softplus, `logsigmoid`, mish, `logsumexp` and `log_softmax` overflow inside."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("softplus", "log_sigmoid", "mish", "logsumexp", "log_softmax"),
)


def model() -> object:
    return torch.nn.Softplus()


def inputs() -> tuple[object, ...]:
    return (torch.linspace(-500, 50, 64),)
