"""Dynamic quantization of float16 aborts, since the kernel that chooses a scale wants float32."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_dynamically_quantized and op.dtype == torch.float16


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="op_choose_qparams.cpp",
    workaround="Use float32.",
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return F.linear


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 4).half(), torch.randn(3, 4).half()
