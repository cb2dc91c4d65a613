"""`asinh` is worked out as log(x + √(x² + 1)), which in float16 cancels below 0 and overflows
from 256 on.
"""

import math
from collections.abc import Sequence

import torch

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    [x] = operands
    return (2e-3 * x.clamp(max=0).square()).masked_fill((x < -20) | (x > 255), math.inf)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("asinh"),
    off_by=OffBy(absolute=5e-4, each=_off_by),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.asinh


def inputs() -> tuple[object, ...]:
    return (torch.linspace(-100, -10, 16),)
