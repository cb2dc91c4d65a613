"""`unfold` fails to lower if a kernel that equals its stride does not divide the padded input."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("im2col")
        and any(
            k == s and (n + 2 * p) % k
            for n, k, s, p in zip(
                op.input.shape[2:], op["kernel_size"], op["stride"], op["padding"], strict=False
            )
        )
    ),
    error="block size is not integer",
)


def model() -> object:
    return lambda x: F.unfold(x, 2, stride=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 4),)
