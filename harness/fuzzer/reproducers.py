"""Turns the reproducer of a known fault into a model, so that the fuzzer can look around it."""

import operator
import random
import zlib
from pathlib import Path
from typing import Any

import torch
from torch.export.graph_signature import InputKind

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.faults import catalogue
from etconform.harness.flow import Flow
from etconform.harness.fuzzer import model
from etconform.harness.fuzzer.model import Method, Model, Ref, Step, Tensor
from etconform.harness.graph.op import Op
from etconform.harness.stages import build, export

_MOST_VALUES = 64


def of(flow: Flow, chooser: random.Random) -> list[Path]:
    """Of faults that the guard avoids: a mutant of any other would meet it again."""
    by_file = (pair for folder in flow.faults for pair in catalogue.by_file(folder).items())
    avoided = {
        path: f for path, f in by_file if (f.is_avoidable or f.in_float) and not f.is_extreme
    }
    shuffled = chooser.sample(list(avoided), len(avoided))
    # Those that were written for this very flow come first.
    return sorted(shuffled, key=lambda path: avoided[path].flow != flow.name)


def model_of(path: Path) -> Model | None:
    """Its values are drawn anew. None if it has what a model cannot hold, such as `cond`."""
    try:
        return _exported(path)
    except Exception:
        return None


def _exported(path: Path) -> Model:
    built = build.build(CaseFile(path).named_case(), 0)
    tensors, steps, methods = dict[str, Tensor](), list[Step](), []
    stored: dict[str, Ref] = {}

    def declared(role: Any, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        tensors[name := f"{'x' if role == 'input' else 'w'}{len(tensors)}"] = like(value, role)
        return Ref(name)

    for method in export.export(built).values():
        program, leaves = method.program, iter(method.example.leaves())
        state = {**program.state_dict, **program.constants}
        placeholders = program.graph.find_nodes(op="placeholder")
        meanings, writes = dict[torch.fx.Node, Any](), []
        for spec, node in zip(program.graph_signature.input_specs, placeholders, strict=True):
            if spec.kind == InputKind.USER_INPUT:
                meanings[node] = declared("input", next(leaves))
                continue
            if (target := str(spec.target)) not in stored:
                role = "state" if spec.kind == InputKind.BUFFER else "weight"
                stored[target] = declared(role, state[target])
            meanings[node] = stored[target]
        for node in program.graph.nodes:
            if node.op not in ("placeholder", "output") and "_assert_" not in str(node.target):
                steps.append(_step(f"v{len(steps)}", node, meanings))
                meanings[node] = Ref(steps[-1].name)
                writes += [steps[-1].name] if Op(node).written else []
        returned = (meanings[node] for node in program.graph.output_node().args[0] if node)
        methods.append(Method(tuple(ref.name for ref in returned), tuple(writes)))
    return model.assembled(tensors, steps, methods)


def like(value: torch.Tensor, role: Any) -> Tensor:
    """Equal tensors stay equal, positive ones positive, and indices valid."""
    numbers = value.detach().double().nan_to_num(0.0, 0.0, 0.0).flatten()
    fields: dict[str, Any] = {}
    if not numbers.numel():
        pass
    elif not value.is_floating_point() and numbers.numel() <= _MOST_VALUES:
        fields["values"] = tuple(value.long().flatten().tolist())
    elif not value.is_floating_point() or numbers.min() > 0:
        fields["bounds"] = _rounded(numbers.min()), _rounded(numbers.max())
    else:
        fields["scale"] = _rounded(numbers.square().mean().sqrt()) or 1.0
    is_last = not value.is_contiguous() and value.is_contiguous(memory_format=torch.channels_last)
    seed, dtype = zlib.crc32(numbers.numpy().tobytes()), str(value.dtype).removeprefix("torch.")
    return Tensor(role, tuple(value.shape), seed, dtype, channels_last=is_last, **fields)


def _rounded(number: torch.Tensor) -> float:
    return float(number) if number == number.round() else float(f"{number:.3g}")


def _step(name: str, node: torch.fx.Node, meanings: dict[torch.fx.Node, Any]) -> Step:
    target = model.GETITEM if node.target is operator.getitem else str(node.target)
    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), meanings.__getitem__)
    named = {key: model.argument(value) for key, value in kwargs.items()}
    return Step(name, target.removeprefix("aten."), list(map(model.argument, args)), named)
