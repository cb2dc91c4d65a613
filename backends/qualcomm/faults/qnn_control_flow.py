"""Control flow fails to lower, in the pass that narrows int64."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("cond", "map_impl", "scan", "while_loop"),
    error="KeyError: 'val'",
    # A pass raises, wherever the node runs.
    avoidable=False,
)


def model() -> object:
    return lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))


def inputs() -> tuple[object, ...]:
    return (torch.randn(4),)
