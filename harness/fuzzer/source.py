"""Writes a model as a case file. What the fuzzer runs is the very text that it hands over."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

from etconform.harness.case import Case, NamedCase
from etconform.harness.fuzzer.model import (
    GETITEM,
    Constant,
    Method,
    Model,
    Ref,
    Step,
    Tensor,
    draw,
)

BASE_NAME = "fuzz/model"


def named_case(model: Model) -> NamedCase:
    return NamedCase(BASE_NAME, functools.partial(_case, render(model)), {"digest": model.digest})


def render(model: Model) -> str:
    blocks = [
        "import torch\n\naten = torch.ops.aten",
        inspect.getsource(draw).rstrip(),
        "\n".join(_module(model)),
        "def model():\n    return Model()",
        "\n".join(["def calls():", "    return [", *_calls(model), "    ]"]),
    ]
    if shapes := list(_dynamic_shapes(model)):
        blocks.append("\n".join(["def dynamic_shapes():", "    return {", *shapes, "    }"]))
    return "\n\n\n".join(blocks) + "\n"


def _case(source: str) -> Case:
    file: dict[str, Any] = {"__name__": "fuzzed"}
    exec(compile(source, "fuzzed.py", "exec"), file)
    shapes = file.get("dynamic_shapes", lambda: None)()
    return Case(file["model"](), calls=file["calls"](), dynamic_shapes=shapes)


def _module(model: Model) -> Iterator[str]:
    yield from ("class Model(torch.nn.Module):", "    def __init__(self):")
    yield "        super().__init__()"
    for name, tensor in model.tensors.items():
        if tensor.role == "weight" and "float" in tensor.dtype:
            yield f"        self.{name} = torch.nn.Parameter({_drawn(tensor)}, False)"
        elif tensor.role != "input":
            yield f'        self.register_buffer("{name}", {_drawn(tensor)})'
    for name, method in model.named_methods.items():
        yield ""
        yield from _method(name, method, model)


def _method(name: str, method: Method, model: Model) -> Iterator[str]:
    def spelt(value: Any) -> str:
        match value:
            case list():
                return f"[{', '.join(map(spelt, value))}]"
            case Constant():
                return f"torch.{value.name}"
            case Ref():
                is_stored = value.name in model.tensors and value.name not in inputs
                return f"self.{value.name}" if is_stored else value.name
        return repr(value)

    def expression(step: Step) -> str:
        args = [*map(spelt, step.args), *(f"{k}={spelt(v)}" for k, v in step.kwargs.items())]
        if step.operator == GETITEM:
            return f"{args[0]}[{', '.join(args[1:])}]"
        return f"aten.{step.operator}({', '.join(args)})"

    inputs, steps = model.parts(method)
    yield f"    def {name}({', '.join(['self', *inputs])}):"
    yield from (f"        {step.name} = {expression(step)}" for step in steps)
    if method.returns:
        yield f"        return {', '.join(spelt(Ref(name)) for name in method.returns)}"


def _calls(model: Model) -> Iterator[str]:
    for turn in model.turns:
        for name, method in model.named_methods.items():
            inputs = (_drawn(model.tensors[x], turn) for x in model.parts(method)[0])
            yield f'        ("{name}", [{", ".join(inputs)}]),'


def _dynamic_shapes(model: Model) -> Iterator[str]:
    def axes(tensor: Tensor) -> str:
        if tensor.dynamic is None:
            return "None"
        low, high = tensor.sizes
        return f"{{{tensor.dynamic}: torch.export.Dim.AUTO(min={low}, max={high})}}"

    for name, method in model.named_methods.items():
        inputs = {x: model.tensors[x] for x in model.parts(method)[0]}
        if any(tensor.dynamic is not None for tensor in inputs.values()):
            shapes = ", ".join(f'"{x}": {axes(tensor)}' for x, tensor in inputs.items())
            yield f'        "{name}": {{{shapes}}},'


def _drawn(tensor: Tensor, turn: int = 0) -> str:
    seed, shape, *others = tensor.arguments(turn).items()
    return f"draw({', '.join([str(seed[1]), str(shape[1]), *(f'{k}={v}' for k, v in others)])})"
