"""Quantizing puts scalars and scales by channel into a loop or a branch, which fails to lower."""

import torch
from torch._higher_order_ops.scan import scan

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    """A body must get every tensor as an argument. These are its own attributes."""
    quantizing = (node for node in op.node.all_input_nodes if "dequantize" in str(node.target))
    sources = (source for node in (op.node, *quantizing) for source in node.all_input_nodes)
    is_flow = op.is_a("cond", "while_loop", "scan", "map_impl")
    return op.is_nested and not is_flow and any(source.op == "get_attr" for source in sources)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="Attempting to use FunctionalTensor on its own",
    workaround="Quantize weights by tensor, and pass the body its scalars as tensors.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return lambda start, rows: scan(lambda total, row: (total * 2, row.cos()), start, rows)


def inputs() -> tuple[object, ...]:
    return torch.randn(4), torch.randn(3, 4)
