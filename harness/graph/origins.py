"""Says where a graph's nodes come from in the user's model."""

import re
from pathlib import Path

import torch
from torch.fx import Node

from etconform.harness.graph import names

# In a node's `meta["custom"]`, which export, quantizing and lowering all keep: the operator of the
# model that it belongs to. Only the graphs that are taken apart operator by operator have it.
TAG = "etconform_operator"
# Generated code has a name such as `<eval_with_key>`.
_NOT_THE_USERS = (
    f"{Path(torch.__file__).parent}/",
    f"{Path(__file__).parents[1] / 'stages'}/",
    "<",
)


def name(node: Node) -> str:
    return names.qualified(node.target)


def module(node: Node) -> str:
    return str([("", ""), *node.meta.get("nn_module_stack", {}).values()][-1][0])


def place(node: Node) -> str:
    """Such as `blocks.0.norm (net.py:7)`, or `layer 3 (Softmax)` where there is no line."""
    path, line = module(node), Path(source(node)).name
    if path and not line:
        return f"layer {path} ({layer(node)})"
    return f"{path} ({line})" if path else line


def layer(node: Node) -> str:
    """The class of its module, such as `Softmax`."""
    kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1][1]
    return str(getattr(kind, "__name__", kind)).rpartition(".")[2] if module(node) else ""


def source(node: Node) -> str:
    """The innermost line that is the user's. A bare `nn.Sequential` has none."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    users = [frame for frame in frames if not frame[0].startswith(_NOT_THE_USERS)]
    return ":".join(users[-1]) if users else ""
