"""An operator that broadcasts a `channels_last` tensor into another layout fails to run."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_elementwise = op.is_a("add", "sub", "mul", "div", "maximum", "minimum")
    spread = (other for other in op.inputs if other.shape != op.shape)
    return (
        is_elementwise and not op.channels_last and any(tensor.channels_last for tensor in spread)
    )


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Propagating input shapes failed|resize a static tensor",
    workaround="Make the input contiguous. The portable kernels reject it too.",
)


def model() -> object:
    row = torch.randn(1, 1, 1, 2)
    return lambda x: torch.maximum(x, row)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 2, 1).to(memory_format=torch.channels_last),)
