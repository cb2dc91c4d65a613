"""`expm1`, CELU and `logsigmoid` lose small results."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("expm1", "celu", "log_sigmoid"),
    flow="coreml_mil",
)


def model() -> object:
    return torch.expm1


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-9, 3e-7]),)
