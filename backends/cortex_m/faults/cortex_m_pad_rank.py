"""Constant padding above rank 4 is quantized, and then fails to lower."""

import torch
import torch.nn.functional as F

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    is_constant = op.is_a("constant_pad_nd") or (op.is_a("pad") and op["mode"] == "constant")
    return is_constant and op.rank > 4


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    error="cortex_m pad: expected rank",
)


def model() -> object:
    return lambda x: F.pad(x + x, (1, 1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 2, 2, 2),)
