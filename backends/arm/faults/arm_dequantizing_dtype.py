"""Dequantizing to float16 fails in `ReplaceQuantNodesPass`, whose kernel takes no `out_dtype`."""

import torch

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    results = (user for quantized in op.node.users for user in quantized.users)
    return any(node.kwargs.get("out_dtype") for node in (*op.node.all_input_nodes, *results))


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error=r"cortex_m::dequantize_per_tensor\(\) expected at most",
    avoidable=False,
    workaround="Quantize a model in float32.",
    flow="arm_tosa_int",
)


def model() -> object:
    return lambda x: x + x


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4).half(),)
