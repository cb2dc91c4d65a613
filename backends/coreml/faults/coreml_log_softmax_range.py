"""`log_softmax` is the log of softmax, so it stops at -103."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    """Where the softmax is subnormal."""
    return result < math.log(torch.finfo(op.dtype).tiny)


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log_softmax"),
    flow="coreml_mil",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return lambda x: x.log_softmax(0)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0, 500.0]),)
