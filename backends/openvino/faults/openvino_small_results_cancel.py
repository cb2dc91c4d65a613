"""ELU, `log1p` and `logsigmoid` lose small results to cancellation."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("elu", "log1p", "log_sigmoid"),
)


def model() -> object:
    return torch.log1p


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-9, 3e-7]),)
