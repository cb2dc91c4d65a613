"""Average pooling fails to lower if it has its default stride and sets a later argument."""

import torch
import torch.nn.functional as F

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("avg_pool2d") and op.gives("stride") and not op["stride"],
    error="Expected length-N sequence",
    workaround="`--guard` avoids it, and so does giving the stride.",
)


def model() -> object:
    return lambda x: F.avg_pool2d(x, 2, count_include_pad=False)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
