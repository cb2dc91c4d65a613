"""A comparison with a scalar is made on the raw int8 values of a quantized operand."""

import torch

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("gt", "ge", "lt", "le", "eq", "ne") and op.scalars


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: (x > 0.5, x + x)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 8),)
