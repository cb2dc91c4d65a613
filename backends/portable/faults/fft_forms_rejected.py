"""FFTs over other dimensions than the last reject the layout that export gives their result."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("fft_"),
    error="different dim orders",
)


def model() -> object:
    return lambda x: torch.view_as_real(torch.fft.rfft(x, dim=0))


def inputs() -> tuple[object, ...]:
    return (torch.randn(8, 3),)
