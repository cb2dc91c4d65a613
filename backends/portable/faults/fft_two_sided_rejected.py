"""The FFT of a real tensor rejects `onesided=False`, which `fft` asks for."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("fft_"),
    error="onesided",
    split_from="fft_forms_rejected",
)


def model() -> object:
    return lambda x: torch.view_as_real(torch.fft.fft(x))


def inputs() -> tuple[object, ...]:
    return (torch.randn(8),)
