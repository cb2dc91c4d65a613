"""In static int8, a tensor of rank 0 that is quantized as it enters the delegate fails to lower."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _has_such_an_operand(op: Op) -> bool:
    """A pass indexes the delegate's input. Any tensor but a weight may come to be one."""
    floats = (other for other in op.inputs if other.dtype and other.dtype.is_floating_point)
    return any(other.rank == 0 and not other.is_weight for other in floats)


def _is_quantized(op: Op) -> bool:
    return any(Op(node).is_a("dequantize_per_tensor") for node in op.node.all_input_nodes)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: _is_quantized(op) and _has_such_an_operand(op),
    error="invalid index of a .-dim tensor",
    # The delegate takes the quantizing, even if it is kept from the operator.
    avoidable=False,
    in_float=lambda op: op.is_a("add", "mul") and _has_such_an_operand(op),
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return lambda x, gain: x * gain


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 3), torch.tensor(1.5)
