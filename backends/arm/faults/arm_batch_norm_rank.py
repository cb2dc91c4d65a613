"""A lone batch norm of rank 2 or 5 fails to lower, since it is made a 2-D convolution."""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> bool:
    is_norm = op.is_a("batch_norm", "native_batch_norm_legit_no_training")
    is_folded = op.input.is_a(*CONVOLUTIONS) and len(op.input.users) == 1
    return is_norm and op.rank not in (3, 4) and not is_folded and is_float(op)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error=r"Expected N-dimensional input for N-dimensional weight",
)


def model() -> object:
    return nn.BatchNorm1d(3).eval()


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3),)
