"""`exp` of less than -88 can be ±131,008, and not 0. Softplus, mish, `logsigmoid`, `logsumexp`,
`log_softmax` and powers inherit that.
"""

import math
from collections.abc import Sequence

import torch

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _underflows(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    if op.is_a("log_softmax"):
        return (result < -88).any(op["dim"], keepdim=True)
    return operands[0] < -88 if op.is_a("expm1") else result.abs() < math.exp(-88)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("exp", "expm1", "log_softmax")
        or (op.is_a("pow") and isinstance(op["exponent"], Op) and not op["exponent"].is_weight)
    ),
    off_by=OffBy(each=_underflows),
    split_from="qnn_overflows_inside",
)


def model() -> object:
    return torch.exp


def inputs() -> tuple[object, ...]:
    return (torch.linspace(-200, -80, 64),)
