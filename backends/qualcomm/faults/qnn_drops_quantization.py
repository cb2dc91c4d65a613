"""The quantization around an operator that is not delegated is dropped, so values beyond the
calibrated range are not clipped.

The program is then nearer to the float model than its quantized graph is. Any operator has this,
and the condition lists those that are known to stay behind.
"""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _stays_behind(op: Op) -> object:
    return (
        op.is_dynamic
        or op.is_a("avg_pool1d")
        or (op.is_a("avg_pool2d") and op.gives("padding") and not op["stride"])
        or (op.is_a("to") and op.dtype == torch.float16)
        or (op.is_a("mul") and any(tensor.dtype == torch.int64 for tensor in op.inputs))
    )


def _matches(op: Op) -> object:
    if op.written and op.written.is_weight:
        return op.has_quantized_operand
    return op.input_scale and _stays_behind(op)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
    avoidable=False,
    flow="qnn_8a8w",
)


def model() -> object:
    return lambda x: F.avg_pool2d(x, 2, count_include_pad=False)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4) * 4,)


def calibration_inputs() -> list[tuple[object, ...]]:
    return [(torch.randn(1, 2, 4, 4),)]
