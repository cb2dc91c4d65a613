"""With no float16 arithmetic, the weight cache calls a pointer that it never set, and may crash."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, PRODUCTS

# The pointer is whatever the heap held. MALLOC_PERTURB_=85 makes that garbage every time.
FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a(*PRODUCTS, *CONVOLUTIONS_UP_TO_2D) and op.dtype == torch.float16,
    error="SIGSEGV",
    avoidable=False,
    workaround="Turn the weight cache off, or use float32.",
    processors=["x86-sse4", "cortex-a53"],
    varies=True,
)


def model() -> object:
    return nn.Linear(37, 67).half()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 37).half(),)
