"""The quantizer turns a scalar in a loop's condition into a vector, which `while_loop` rejects."""

import torch

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_nested and op.dtype == torch.bool and not op.rank,
    error="cond_fn must return a boolean scalar",
    avoidable=False,
    workaround="Compare with a tensor of rank 0.",
    flow="arm_tosa_int",
)


def model() -> object:
    return lambda x, turns: torch.while_loop(
        lambda n, y: n > 0, lambda n, y: (n - 1, y.tanh()), (turns, x)
    )[1]


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 5), torch.tensor(3)
