"""Says where a graph's nodes come from in the user's model."""

import re
from pathlib import Path
from typing import Any

import torch
from torch.fx import Node


def name(node: Node) -> str:
    target: Any = node.target
    full = target._schema.name if isinstance(target, torch._ops.OpOverload) else target.__name__
    return str(full if full.endswith("__") else full.removesuffix("_"))


def module(node: Node) -> str:
    return str([("", ""), *node.meta.get("nn_module_stack", {}).values()][-1][0])


def place(node: Node) -> str:
    """Such as `blocks.0.norm (net.py:7)`."""
    line = Path(source(node)).name
    return f"{module(node)} ({line})" if module(node) and line else module(node) or line


def source(node: Node) -> str:
    """The innermost line that is the user's, or else the innermost."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    frames = [frame for frame in frames if Path(frame[0]).parent != Path(__file__).parent]
    own = [frame for frame in frames if not re.search(r"/torch/(nn|_)", frame[0])] or frames
    return ":".join(own[-1]) if own else ""
