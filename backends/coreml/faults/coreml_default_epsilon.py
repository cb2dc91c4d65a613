"""`reciprocal`, `rsqrt` and `log` add MIL's default epsilon."""

from collections.abc import Sequence

import torch
from torch import Tensor

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op

_EPSILONS, _OF_LOGARITHMS = {"reciprocal": 1e-4, "rsqrt": 1e-12}, 1.5e-45


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    """To first order, where the epsilon is small beside the input."""
    share = _EPSILONS.get(op.name, _OF_LOGARITHMS) / operands[0].abs()
    size = result.abs() if op.name in _EPSILONS else 1.5
    return (2 * share * size).where(share < 0.5, torch.inf)


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("reciprocal", "rsqrt", "log", "log2", "log10"),
    flow="coreml_mil",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return torch.rsqrt


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e-12, 0.0]),)
