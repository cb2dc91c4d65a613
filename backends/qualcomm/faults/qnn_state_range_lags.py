"""The quantizer's observers are moving averages, so state that starts at zero is clipped to a
sliver of its range.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op

# An average moves by a hundredth at each call.
_SLIVER = 1 / 8


def _matches(op: Op) -> bool:
    """The buffer is read in far finer steps than other activations are."""
    if not (op.written and op.written.is_weight):
        return False
    quantizing = [node for node in op.node.graph.nodes if Op(node).is_a("quantize_per_tensor")]
    widest = max((node.args[1] for node in quantizing), default=0)
    return any(n.args[0] is op.written.node and n.args[1] < _SLIVER * widest for n in quantizing)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="has frozen its state",
    avoidable=False,
    workaround="Calibrate on hundreds of calls, or with `MinMaxObserver`.",
    flow="qnn_8a8w",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.last = nn.Buffer(torch.zeros(2, 5))

    def forward(self, x: torch.Tensor) -> object:
        change = self.last - x
        self.last.copy_(x)
        return change


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5),)


def more_inputs() -> list[tuple[object, ...]]:
    return [inputs(), inputs()]
