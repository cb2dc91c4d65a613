"""RMS norm scales its epsilon by the square of the largest input.

It divides its input by that before squaring it, and adds the epsilon afterwards.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    data, dims = operands[0], list(range(-len(op["normalized_shape"]), 0))
    squares, largest = data.square().mean(dims, keepdim=True), data.abs().amax(dims, keepdim=True)
    right, used = op["eps"] or torch.finfo(op.dtype).eps, (op["eps"] or 1e-5) * largest.square()
    share = (((squares + right) / (squares + used)).sqrt() - 1).abs()
    return (1.01 * share * result.abs()).where(share.isfinite(), torch.inf)


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("rms_norm"),
    flow="coreml_mil",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return nn.RMSNorm(5, eps=0.1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 5),)
