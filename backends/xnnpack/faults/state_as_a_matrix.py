"""A buffer that the model writes is packed as a constant when a product takes it as its matrix."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    if not op.is_a("linear", "addmm", "mm", "matmul") or not op.inputs[1:]:
        return False
    matrix = op["weight"] or op.inputs[-1]
    return matrix.rank == 2 and matrix.is_weight and any(u.written == matrix for u in matrix.users)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    # How it ends depends on what memory held. With one method, it fails to lower.
    error="^wrong values|SIGSEGV|Expected argument to delegate|does not point to a buffer",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Buffer(torch.zeros(3, 5))

    def store(self, rows: torch.Tensor) -> object:
        self.table.copy_(rows + 1)
        return rows * 2

    def look_up(self, weights: torch.Tensor) -> object:
        return weights @ self.table


def model() -> object:
    return Model()


def calls() -> list[tuple[str, tuple[object, ...]]]:
    return [("store", (torch.randn(3, 5),)), ("look_up", (torch.randn(2, 3),))]
