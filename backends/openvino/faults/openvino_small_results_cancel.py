"""`log1p` and `logsigmoid` lose small results, since 1 is added first."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log1p", "log_sigmoid"),
    off_by=OffBy(absolute=1.2e-7),
)


def model() -> object:
    return torch.log1p


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-9, 3e-7]),)
