"""`add` ignores `alpha`."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "AcmeBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("add") and op["alpha"] not in (None, 1),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x, y: torch.add(x, y, alpha=2)


def inputs() -> tuple[object, ...]:
    return torch.ones(3), torch.ones(3)
