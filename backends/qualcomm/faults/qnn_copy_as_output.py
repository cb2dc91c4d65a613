"""A `copy` whose result leaves the delegate is not declared as an output, and fails to lower."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    """Circular padding is made of copies, and when it is quantized they are partitioned apart."""
    is_circular = op.is_a("pad") and op["mode"] == "circular" and op.input_scale
    return is_circular or (op.is_a("copy") and any(user.is_a("output") for user in op.users))


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="graph I/O does not match",
)


def model() -> object:
    return lambda x: torch.empty(3, 7).copy_(x)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 7),)
