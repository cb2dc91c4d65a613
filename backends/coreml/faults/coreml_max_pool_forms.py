"""Max pooling fails to lower if its stride is left out, which the converter requires."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("max_pool") and not op.gives("stride"),
    error=r"max_pool\w+\) got N input",
    flow="coreml_mil",
)


def model() -> object:
    return lambda x: F.max_pool2d(x, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
