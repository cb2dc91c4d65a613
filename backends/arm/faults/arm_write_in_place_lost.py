"""The quantizer loses `add_`, `sub_`, `mul_` or `div_` on an input, a buffer or a view, since it
rewrites them to make a new tensor.
"""

import torch

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    if not (op.is_a("add", "sub", "mul", "div") and op.written):
        return False
    return op.written.is_a("placeholder", "get_attr") or op.input.is_a(
        "select", "slice", "narrow", "view"
    )


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error="which inputs are written|has frozen its state|changes the model, even with no rounding",
    avoidable=False,
    workaround="Write a buffer with `copy_`, and return what an input should become.",
    flow="arm_tosa_int",
)


def model() -> object:
    return lambda x, y: -x.add_(y)


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 3), torch.randn(2, 3)
