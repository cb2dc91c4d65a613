"""Norms, distances and variances square their terms in float16, which overflows from 256 on."""

from collections.abc import Sequence

import torch

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _overflows(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    """Where the sum of squares does."""
    terms = operands[0].numel() / result.numel() if op.is_a("var", "std") else 1
    return terms * (result if op.is_a("var") else result.square()) > 65504


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("var", "std")
        or (op.is_a("cdist", "pdist") and op["p"] == 2)
        or (op.is_a("linalg_vector_norm") and op["ord"] == 2)
    ),
    off_by=OffBy(each=_overflows),
    # A pass takes them apart, before any node can be kept out.
    avoidable=False,
    workaround="Scale the input down.",
)


def model() -> object:
    return lambda x: torch.linalg.vector_norm(x, dim=-1)


def inputs() -> tuple[object, ...]:
    return (torch.full((2, 4), 300.0),)
