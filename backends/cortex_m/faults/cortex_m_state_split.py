"""The quantizer gives each user of a buffer a copy of its own, so state is frozen or fails to
lower.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.written and "deduplicated_get_attr" in op.written.node.name


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="has frozen its state|expected compiled_fn to be GraphModule",
    workaround="Pass the state in as an input.",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.last = nn.Buffer(torch.zeros(2, 4))

    def forward(self, x: torch.Tensor) -> object:
        total = self.last + x
        self.last.copy_(x)
        return total


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)


def more_inputs() -> list[tuple[object, ...]]:
    return [inputs(), inputs()]
