"""Checks an operator's float64 result against eager's, before it is believed.

A custom operator may have no float64 kernel, and yet raise nothing.
"""

import contextlib
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from etconform.harness.verdict.estimate import Estimate, precision_of, widened

_GROSS = 0.25


@contextlib.contextmanager
def poisoned_memory() -> Iterator[None]:
    """Fills each new tensor with NaN, so that one which is never written cannot look right."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


def agrees(estimate: Estimate, native: Tensor, pytorchs_own: bool) -> bool:
    """Eager must lie within the budget, give or take half of its dtype's digits.

    Where PyTorch's own kernels differ, it is eager that cancels, so only a gross difference counts.
    """
    eager, center = widened(native.detach()), estimate.center
    if eager.shape != center.shape:
        return False
    if not (eager.is_floating_point() or eager.is_complex()):
        low, high = estimate.interval()
        return bool(((low <= eager) & (eager <= high)).all())
    slack = _GROSS if pytorchs_own else precision_of(native.dtype).unit ** 0.5
    if (eager - center).norm() <= slack * eager.norm() < math.inf:
        return True
    finite = eager.isfinite()
    # With PyTorch's own, a NaN may be an input's, which only float64 made.
    if not pytorchs_own and (finite & ~center.isfinite()).any():
        return False
    both = finite & center.isfinite()
    beyond = (eager - center).abs() - estimate.reach()
    return bool(beyond[both].relu().norm() <= slack * eager[both].norm())
