"""`max` and `min` over a dimension kill lowering if their indices are used."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _has_indices_used(op: Op) -> bool:
    return any(user.args[1:] == (1,) and user.users for user in op.node.users)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("max", "min") and op.gives("dim") and _has_indices_used(op),
    error="SIGSEGV",
    split_from="qnn_max_over_a_dimension",
)


def model() -> object:
    return lambda x: tuple(x.max(1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 3, 4),)
