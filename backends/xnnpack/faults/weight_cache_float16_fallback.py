"""With no float16 arithmetic, the weight cache calls a pointer that it never set, and may crash."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

# The pointer is whatever the heap held. MALLOC_PERTURB_=85 often makes that garbage.
FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: any(one.is_weight and one.dtype == torch.float16 for one in op.inputs),
    error="SIGSEGV",
    avoidable=False,
    workaround="Turn the weight cache off, or use float32.",
    processors=["x86-sse4", "x86-avx2", "native", "cortex-a53"],
    varies=True,
    gone_with={"XnnpackBackend.weight_cache_enabled": False},
)


def model() -> object:
    return nn.Linear(37, 67).half()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 37).half(),)
