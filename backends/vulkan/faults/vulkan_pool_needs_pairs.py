"""A 2-D pool fails to load if its stride is left out, or a size is a list of one."""

import torch
import torch.nn.functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.name.startswith(("max_pool2d", "avg_pool2d"))
        and any(
            len(op[name]) != 2
            for name in ("kernel_size", "stride", "padding", "dilation")
            if isinstance(op[name], list)
        )
    ),
    error="make_ivec2",
)


def model() -> object:
    return lambda x: F.max_pool2d(x, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
