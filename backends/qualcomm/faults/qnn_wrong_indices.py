"""The indices of `sort` and `topk` leave the delegate as int32, in a tensor of int64."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _has_indices_used(op: Op) -> bool:
    return any(user.args[1:] == (1,) and user.users for user in op.node.users)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sort", "topk") and _has_indices_used(op),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: tuple(x.topk(3))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 9),)
