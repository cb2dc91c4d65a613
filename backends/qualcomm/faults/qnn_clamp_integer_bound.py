"""`clamp` rounds an integer's bounds to float32."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("clamp") and op.is_integer and any(abs(bound) > 2**24 for bound in op.scalars)
    ),
    off_by=OffBy(relative=2**-23),
    split_from="qnn_large_integers",
)


def model() -> object:
    return lambda x: x.clamp(max=2**24 + 1)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**25], dtype=torch.int32),)
