"""The quantizer turns a scalar in the body of `cond` or `scan` into a constant that cannot be
traced.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_nested and op.is_a("add", "sub", "mul", "div") and op.scalars,
    error="Attempting to use FunctionalTensor on its own",
    workaround="Pass the scalar to the body as a tensor.",
)


def model() -> object:
    return lambda x, flag: torch.cond(flag, lambda y: y * 2, torch.sigmoid, (x,))


def inputs() -> tuple[object, ...]:
    return torch.randn(3, 8), torch.tensor(True)
