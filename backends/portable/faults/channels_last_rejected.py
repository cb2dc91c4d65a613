"""Many kernels reject a `channels_last` input: the reductions, slices, `cat`, pads and norms among
them.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: any(other.channels_last for other in (op, *op.inputs)),
    error="different dim orders|default dim order|is_contiguous_dim_order",
    workaround="Make the input contiguous before it reaches the program.",
)


def model() -> object:
    return lambda x: x.amax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
