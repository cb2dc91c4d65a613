"""Writes an editable graph as a case file."""

import contextlib
import hashlib
import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from etconform.harness.files import replacing
from etconform.harness.patches.private import HigherOrderOperator, OpOverload, pytree
from etconform.harness.reducer import literals
from etconform.harness.reducer.editable_graph import Body, EditableGraph, Ref, Step

_LOAD = 'DATA = torch.load(Path(__file__).with_suffix(".pt"))'


@dataclass(frozen=True)
class CaseSource:
    """`data` holds the tensors that are too long for `code`, and is stored beside it."""

    code: str
    data: bytes = b""

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.code.encode() + self.data).digest()

    def save(self, path: Path) -> None:
        """Neither file is replaced unless both could be written."""
        with contextlib.ExitStack() as drafts:
            drafts.enter_context(replacing(path)).write_text(self.code, encoding="utf-8")
            if self.data:
                drafts.enter_context(replacing(path.with_suffix(".pt"))).write_bytes(self.data)


@dataclass(frozen=True)
class Progress:
    """The smallest failing file so far."""

    report: CaseSource
    operators: int
    elements: int
    tried: int
    out_of_time: bool = False


def render(editable: EditableGraph) -> CaseSource:
    stored: list[torch.Tensor] = []

    def written(tensor: torch.Tensor) -> str:
        if text := literals.of_tensor(tensor):
            return text
        stored.append(tensor.clone())
        return f"DATA[{len(stored) - 1}]"

    def call(tensors: Mapping[str, torch.Tensor], depth: int) -> str:
        lines = [line for t in tensors.values() for line in _wrapped(f"{written(t)},", depth + 1)]
        return "\n".join(["(", *lines, "    " * depth + ")"])

    first, *more = editable.calls
    blocks = [
        "\n".join(_module(editable, {name: written(t) for name, t in editable.weights.items()})),
        "def model():\n    return Model()",
        f"def inputs():\n    return {call(first, 1)}",
    ]
    if more:
        calls = "".join(f"        {call(tensors, 2)},\n" for tensors in more)
        blocks.append(f"def more_inputs():\n    return [\n{calls}    ]")
    if editable.dynamic:
        blocks.append(f"def dynamic_shapes():\n    return {_dynamic_shapes(editable)}")
    code = "\n\n\n".join(blocks)
    imports = ["import operator"] if "operator." in code else []
    imports += ["import math"] if "math." in code else []
    imports += ["from pathlib import Path"] if stored else []
    head = ["\n".join(imports), "import torch", "aten = torch.ops.aten", _LOAD if stored else ""]
    data = io.BytesIO()
    if stored:
        torch.save(stored, data)
    return CaseSource("\n\n".join(filter(None, head)) + f"\n\n\n{code}\n", data.getvalue())


def name_of(target: Any) -> str:
    """As a case file spells an operator."""
    if isinstance(target, OpOverload):
        return str(target) if target.namespace == "aten" else f"torch.ops.{target}"
    if isinstance(target, HigherOrderOperator):
        return f"torch.ops.higher_order.{target.name()}"
    return f"{target.__module__.removeprefix('_')}.{target.__name__}"


def _module(editable: EditableGraph, weights: Mapping[str, str]) -> Iterator[str]:
    yield "class Model(torch.nn.Module):"
    if weights:
        yield from ("    def __init__(self):", "        super().__init__()")
        for name, text in weights.items():
            if name in editable.buffers or not editable.weights[name].is_floating_point():
                yield from _wrapped(f'self.register_buffer("{name}", {text})', 2)
            else:
                yield from _wrapped(f"self.{name} = torch.nn.Parameter({text}, False)", 2)
        yield ""
    returned = tuple(map(Ref, editable.outputs))
    parameters = ("self", *editable.calls[0])
    forward = Body("forward", parameters, editable.steps, returned if returned[1:] else returned[0])
    yield from _function(forward, list(weights), 1)


def _function(body: Body, attributes: Sequence[str], depth: int) -> Iterator[str]:
    def spelt(value: Any) -> str:
        def leaf(item: Any) -> str:
            if not isinstance(item, Ref | Body):
                return repr(item)
            return f"self.{item.name}" if item.name in attributes else item.name

        return literals.of_value(value, leaf)

    def statement(step: Step) -> str:
        arguments = [*map(spelt, step.args), *(f"{k}={spelt(v)}" for k, v in step.kwargs.items())]
        names = f"[{', '.join(step.results)}]" if step.unpacks else step.results[0]
        return f"{names} = {name_of(step.target)}({', '.join(arguments)})"

    yield "    " * depth + f"def {body.name}({', '.join(body.parameters)}):"
    for step in body.steps:
        for inner in pytree.tree_leaves(step.args):
            if isinstance(inner, Body):
                yield from _function(inner, (), depth + 1)
        yield "    " * (depth + 1) + statement(step)
    yield "    " * (depth + 1) + f"return {spelt(body.returned)}"


def _dynamic_shapes(editable: EditableGraph) -> str:
    def axes(name: str) -> str:
        items = editable.dynamic.get(name, {}).items()
        dims = (f"{axis}: torch.export.Dim.AUTO(min={lo}, max={hi})" for axis, (lo, hi) in items)
        return "{" + ", ".join(dims) + "}"

    return "(\n" + "".join(f"        {axes(name)},\n" for name in editable.calls[0]) + "    )"


def _wrapped(line: str, depth: int) -> list[str]:
    """Only what stands in brackets is ever long enough to be broken."""
    indent = "    " * depth
    return textwrap.wrap(
        line,
        100,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
