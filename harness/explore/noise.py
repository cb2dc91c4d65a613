"""Holds a model's noise fixed, so that it has one right answer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.graph import names
from etconform.harness.stages import export, given_model
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet

# A prime, so that the noise does not repeat along an axis.
_POOL = 4099

# Takes an operator's arguments by name, and uniform and normal noise of its result's shape.
_Formula = Callable[[dict[str, Any], torch.Tensor, torch.Tensor], torch.Tensor]
_FORMULAS: dict[str, _Formula] = {
    "rand": lambda a, u, n: u,
    "randn": lambda a, u, n: n,
    "uniform": lambda a, u, n: a["from"] + (a["to"] - a["from"]) * u,
    "normal": lambda a, u, n: a["mean"] + a["std"] * n,
    "exponential": lambda a, u, n: -u.log() / a["lambd"],
    "bernoulli": lambda a, u, n: u < a.get("p", a["self"]),
    "randint": lambda a, u, n: (u * (a["high"] - a.get("low", 0))).long() + a.get("low", 0),
    "dropout": lambda a, u, n: a["input"] * (u >= a["p"]) / (1 - a["p"]),
}


def held(built: BuiltCase) -> BuiltCase | None:
    """The case as its exported graphs, in which each draw is a lookup in a table."""
    exported = export.export(built)
    graphs = {name: method.graph_module() for name, method in exported.items()}
    # Graphs would not share their state.
    if len(graphs) > 1 and any(list(graph.buffers()) for graph in graphs.values()):
        return None
    generator = torch.Generator().manual_seed(built.explore_seed or 0)
    for graph in graphs.values():
        for node in list(filter(_formula_of, graph.graph.nodes)):
            node.target = _lookup(node, generator)
        graph.recompile()

    def dynamic_shapes(example: InputSet) -> Any:
        return given_model.exported_shapes(graphs[example.method], example.leaves())

    module = graphs[FORWARD] if list(graphs) == [FORWARD] else _Methods(graphs)
    return replace(built, module=module, dynamic_shapes=dynamic_shapes)


def draws_in(graph: torch.fx.Graph) -> int:
    """How many of its nodes draw noise that is used."""
    return sum(bool(node.users and _formula_of(node)) for node in graph.nodes)


class _Methods(torch.nn.Module):
    def __init__(self, graphs: Mapping[str, GraphModule]) -> None:
        super().__init__()
        for name, graph in graphs.items():
            self.add_module("main" if name == FORWARD else name, graph)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.get_submodule("main")(*args, **kwargs)


def _formula_of(node: Node) -> _Formula | None:
    name = names.base(node.target) if node.op == "call_function" else ""
    if name == "dropout" and not (node.args[2] and node.args[1]):
        return None
    return _FORMULAS.get(name.removesuffix("_like").removesuffix("_functional"))


def _lookup(node: Node, generator: torch.Generator) -> Callable[..., torch.Tensor]:
    formula, schema, dtype = _formula_of(node), names.schema(node.target), node.meta["val"].dtype
    assert formula
    uniform = torch.rand(_POOL, generator=generator).clamp(min=1e-6)
    normal = torch.randn(_POOL, generator=generator)
    defaults = {formal.name: formal.default_value for formal in schema.arguments}

    def fixed_noise(*args: Any, **kwargs: Any) -> torch.Tensor:
        given = defaults | dict(zip(defaults, args, strict=False)) | kwargs
        shapes = [value.shape for value in given.values() if torch.is_tensor(value)]
        shape = torch.broadcast_shapes(*shapes) if shapes else given["size"]
        # A lookup is computed as the program runs, as noise is. A delegate would fold a constant.
        places = torch.arange(math.prod(shape)) % _POOL
        noise = formula(given, *(table[places].view(shape) for table in (uniform, normal)))
        return args[0].copy_(noise) if schema.is_mutable else noise.to(dtype)

    return fixed_noise
