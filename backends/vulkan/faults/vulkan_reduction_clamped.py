"""Float32 `sum`, `mean`, `amax` and `amin` over the last dimension stop at ±65,504.

The shader's test for float16 compares two type names in the preprocessor, so it is always true.
"""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("sum", "mean", "amax", "amin") and op["dim"] in ([-1], [op.input.rank - 1])
    ),
    needs=Needs.HUGE,
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.sum(-1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 8) * 1e9,)
