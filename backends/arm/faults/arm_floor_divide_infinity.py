"""`floor_divide` is the floor of the quotient, and so is wrong where an operand is ∞."""

import math

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault, Needs, OffBy
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    floors = op.is_a("floor_divide") or (op.is_a("div") and op["rounding_mode"] == "floor")
    return floors and is_float(op)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    off_by=OffBy(
        each=lambda op, operands, result: (
            torch.stack(torch.broadcast_tensors(*operands)).isinf().any(0)
        )
    ),
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.floor_divide


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.inf, -1.0]), torch.tensor([2.0, math.inf]))
