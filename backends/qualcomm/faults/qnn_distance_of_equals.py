"""`cdist` and `pdist` are wrong where two points share a coordinate, since they square that
difference of zero with `pow`.
"""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _share_a_coordinate(
    op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor
) -> torch.Tensor:
    # A distance of order 0 counts the coordinates that differ.
    differing = torch.cdist(*operands, p=0) if op.is_a("cdist") else F.pdist(*operands, p=0)
    return differing < operands[0].shape[-1]


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("cdist", "pdist") and op["p"] == 2,
    off_by=OffBy(each=_share_a_coordinate),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
)


def model() -> object:
    return F.pdist


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[-0.0, 1.0], [0.0, 4.0]]),)
