"""Layer norm of a sum that broadcasts over the batch is wrong past the first item, as in BERT's
embeddings. Rows of 32 are right.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("layer_norm", "native_layer_norm")
        and op.input.is_a("add")
        and op.rank > 2
        and op.shape[-1] > 32
        and any(term.rank == op.rank and term.shape[0] < op.shape[0] for term in op.input.inputs)
    ),
    off_by=OffBy(
        each=lambda op, operands, result: (
            torch.arange(len(result)).view(-1, *[1] * (result.dim() - 1)) > 0
        )
    ),
)


class Model(nn.LayerNorm):
    def __init__(self) -> None:
        super().__init__(64)
        self.positions = nn.Parameter(torch.randn(1, 16, 64))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x + self.positions)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 16, 64),)
