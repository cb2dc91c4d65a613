"""`nonzero` gives its indices in the wrong order.

Export lays its result out by columns, and the kernel writes it by rows.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("nonzero") and op.input.rank > 1,
    off_by=ANY_VALUE,
)


def model() -> object:
    return torch.nonzero


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[0.0, 1.0, 1.0], [1.0, 1.0, 0.0]]),)
