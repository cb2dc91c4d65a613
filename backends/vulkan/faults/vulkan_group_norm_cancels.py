"""Group norm loses its variance when the mean is far from zero.

It subtracts the square of the mean from the mean of the squares.
"""

import torch
from torch import nn

from etconform.harness.faults import amounts
from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: op.is_a("group_norm", "native_group_norm"),
    off_by=OffBy(each=amounts.of_variance_in_one_pass),
)


def model() -> object:
    return nn.GroupNorm(2, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 5, 5) + 3000,)
