"""When an input is written, the graph's inputs and outputs do not match the program's."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.written and op.written.is_a("placeholder") and not op.written.is_weight,
    error="graph I/O does not match",
    avoidable=False,
    workaround="Return the new value.",
)


def model() -> object:
    return lambda x, y: x.add_(y)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4), torch.randn(4))
