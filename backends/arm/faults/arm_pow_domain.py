"""`sqrt` and `pow` become TOSA's POW, which is unpredictable below 0, at `0 ** 0` and at NaN."""

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    """A whole number for an exponent becomes products. A float does only above 0."""
    power = op["exponent"]
    multiplies = isinstance(power, int) or (
        isinstance(power, float) and power >= 0 and not power % 1
    )
    return op.is_a("sqrt", "pow") and not multiplies and is_float(op)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error="TOSA_UNPREDICTABLE: OpPow",
)


def model() -> object:
    return torch.pow


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-2.0, 3.0]), torch.tensor([2.0, 2.0]))
