"""ELU loses small negative results, since 1 is subtracted from their exponential."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("elu"),
    off_by=OffBy(each=lambda op, operands, result: 1.2e-7 * abs(op["alpha"]) * (operands[0] < 0)),
    split_from="openvino_small_results_cancel",
)


def model() -> object:
    return F.elu


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-1e-9, -3e-7]),)
