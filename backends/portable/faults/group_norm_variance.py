"""Group norm loses its variance when the mean is large beside the spread.

It subtracts the square of the mean from the mean of the squares, which it sums in float32.
"""

import torch
from torch import nn

from etconform.harness.faults import amounts
from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("group_norm", "native_group_norm"),
    workaround="Subtract a rough mean first.",
    off_by=OffBy(each=amounts.of_variance_in_one_pass),
)


def model() -> object:
    return nn.GroupNorm(2, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 5, 5) + 1000,)
