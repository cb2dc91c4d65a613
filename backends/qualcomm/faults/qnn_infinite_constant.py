"""A constant of ±∞ comes out as ±131,008, since the HTP's float16 has no infinity."""

import math

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("masked_fill", "pad", "constant_pad_nd", "full", "full_like", "scalar_tensor")
        and any(map(math.isinf, op.scalars))
    ),
    off_by=WHERE_NOT_FINITE,
    # Keeping it out would cut every masked attention in two, where it does no harm.
    avoidable=False,
    workaround="Use a finite constant.",
)


def model() -> object:
    return lambda x, mask: x.masked_fill(mask, -math.inf)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2), torch.tensor([True, False]))
