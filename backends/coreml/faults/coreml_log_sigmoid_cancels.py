"""`logsigmoid` loses small results, since its `log1p` becomes the log of a sum."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log_sigmoid"),
    flow="coreml_mil",
    split_from="coreml_small_results_cancel",
    off_by=OffBy(each=lambda op, operands, result: torch.finfo(op.dtype).eps),
)


def model() -> object:
    return nn.LogSigmoid()


def inputs() -> tuple[object, ...]:
    return (torch.tensor([15.0, 40.0]),)
