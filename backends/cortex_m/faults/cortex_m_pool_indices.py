"""Max pooling fails to lower if its indices are used, even in float."""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    results = op.node.users if op.is_a("max_pool2d_with_indices") else ()
    return any(result.args[1] == 1 and result.users for result in results)


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    error="Invalid number of users for aten.max_pool2d_with_indices|second argument of getitem",
    avoidable=False,
)


def model() -> object:
    return nn.MaxPool2d(2, return_indices=True)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
