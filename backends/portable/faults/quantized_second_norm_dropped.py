"""`prepare_pt2e` drops a batch norm after a layer whose weight has taken in another one."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _layer_before(op: Op) -> Op | None:
    """That into which a batch norm is folded."""
    if "batch_norm" not in op.name:
        return None
    while "batch_norm" in op.name:
        op = op.input
    return op if op.is_a(*CONVOLUTIONS) or (op.is_a("linear") and op.rank == 2) else None


def _matches(op: Op) -> bool:
    if not (layer := _layer_before(op)):
        return False
    norms = (Op(node) for node in op.node.graph.nodes if node < op.node)
    # One norm after each use of the weight is folded once, which is right.
    others = (n for n in norms if "batch_norm" in n.name and n["running_var"] != op["running_var"])
    return any(one["weight"] == layer["weight"] for one in map(_layer_before, others) if one)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="changes the model, even with no rounding",
    workaround="Put a `clone()` before the norm.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    last = nn.BatchNorm1d(4)
    nn.init.constant_(last.weight, 3.0)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), last)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
