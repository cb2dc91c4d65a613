"""Unbatched pools and convolutions fail to lower, or make an invalid program.

The converter takes the first two dimensions for the batch and the channels.
"""

import re

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    found = re.fullmatch(r"(conv|conv_transpose|avg_pool)(\d)d", op.name)
    return found and op.input.rank == int(found[2]) + 1


FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="input_shape|C_in / groups|expects tensor or scalar|InvalidProgram",
    flow="coreml_mil",
)


def model() -> object:
    return nn.AvgPool2d(2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4, 4),)
