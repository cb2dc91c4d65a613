"""`sort`, `median`, `embedding_bag`, 3-D and adaptive max pools, `scatter_reduce` and a few more
have no kernel.
"""

import torch

from etconform.harness.faults.fault import Fault

_LACKING = (
    "adaptive_avg_pool3d",
    "adaptive_max_pool",
    "avg_pool3d",
    "embedding_bag",
    "empty_strided",
    "max_pool3d",
    "median",
    "round",
    "scatter_reduce",
    "sort",
    "view_as_complex",
)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith(_LACKING),
    error="^no portable kernel for aten::",
)


def model() -> object:
    return torch.sort


def inputs() -> tuple[object, ...]:
    return (torch.randn(5),)
