"""A case as a flat list of operator calls, which is easy to cut and to print."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, fx
from torch.export.graph_signature import InputKind

from etconform.harness.patches.private import OpOverload, pytree, schema_of
from etconform.harness.stages.build import InputSet

# The least and the greatest size of a dynamic axis. None is no limit.
Bounds = tuple[int, int | None]


@dataclass(frozen=True)
class Ref:
    """Stands for an input, a weight or an earlier result."""

    name: str


@dataclass(frozen=True, eq=False)
class Step:
    """`results` has a name for each item of a tuple if `unpacks`, and otherwise one name."""

    target: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: tuple[str, ...]
    unpacks: bool = False

    @property
    def reads(self) -> list[str]:
        leaves = pytree.tree_leaves((self.args, self.kwargs))
        return [leaf.name for leaf in leaves if isinstance(leaf, Ref)]

    @property
    def mutates(self) -> bool:
        return isinstance(self.target, OpOverload) and schema_of(self.target).is_mutable

    def rewritten(self, kind: type, change: Callable[[Any], Any]) -> "Step":
        args, kwargs = pytree.tree_map_only(kind, change, (self.args, self.kwargs))
        return replace(self, args=args, kwargs=kwargs)


@dataclass(frozen=True, eq=False)
class Body:
    """A branch or a loop's body. It is kept or dropped whole."""

    name: str
    parameters: tuple[str, ...]
    steps: tuple[Step, ...]
    returned: Any

    def __call__(self, *args: Any) -> Any:
        values = dict(zip(self.parameters, args, strict=True))
        for step in self.steps:
            values.update(_perform(step, values))
        return _resolved(self.returned, values)


@dataclass(frozen=True, eq=False)
class EditableGraph:
    """The program is exported with the first of `calls`, and run with each in turn."""

    calls: tuple[dict[str, Tensor], ...]
    weights: dict[str, Tensor]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    buffers: frozenset[str] = frozenset()
    dynamic: Mapping[str, Mapping[int, Bounds]] = field(default_factory=dict)

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        for named in (*self.calls, self.weights):
            yield from named.items()

    def with_tensors(self, change: Callable[[str, Tensor], Tensor]) -> "EditableGraph":
        *calls, weights = (
            {name: change(name, tensor) for name, tensor in named.items()}
            for named in (*self.calls, self.weights)
        )
        return replace(self, calls=tuple(calls), weights=weights)

    def pruned(self) -> "EditableGraph":
        """Without the inputs and weights that nothing reads."""
        used = {name for step in self.steps for name in step.reads} | set(self.outputs)
        *calls, weights, dynamic = (
            {name: named[name] for name in named if name in used}
            for named in (*self.calls, self.weights, dict[str, Any](self.dynamic))
        )
        return replace(self, calls=tuple(calls), weights=weights, dynamic=dynamic)

    def evaluate(self) -> list[dict[str, Any]]:
        """For each call, what every name held when it was made."""
        state = _copied(self.weights)
        records = []
        with torch.no_grad():
            for call in self.calls:
                values = {**state, **_copied(call)}
                records.append(dict(call))
                for step in self.steps:
                    made = _perform(step, values)
                    values.update(made)
                    records[-1].update(_copied(made))
        return records


def capture(program: torch.export.ExportedProgram, calls: Sequence[InputSet]) -> EditableGraph:
    """That of one exported method."""
    stored = {**program.state_dict, **program.constants}
    placeholders = program.graph.find_nodes(op="placeholder")
    meanings: dict[fx.Node, Any] = {}
    weights: dict[str, Tensor] = {}
    buffers, inputs = set(), []
    for spec, node in zip(program.graph_signature.input_specs, placeholders, strict=True):
        if spec.kind == InputKind.USER_INPUT:
            inputs.append(node)
            continue
        name = f"w{len(weights)}"
        weights[name], meanings[node] = stored[str(spec.target)].detach(), Ref(name)
        if spec.kind != InputKind.PARAMETER:
            buffers.add(name)
    positions: dict[str, int] = {}
    dynamic = {}
    for position, (node, leaf) in enumerate(zip(inputs, calls[0].leaves(), strict=True)):
        meanings[node] = leaf
        if isinstance(leaf, Tensor):
            name = f"x{len(positions)}"
            positions[name], meanings[node] = position, Ref(name)
            if axes := _dynamic_axes(node.meta["val"]):
                dynamic[name] = axes
    steps, returned = _steps(program.graph_module, meanings)
    return EditableGraph(
        tuple({name: c.leaves()[at].detach() for name, at in positions.items()} for c in calls),
        weights,
        steps,
        tuple(leaf.name for leaf in pytree.tree_leaves(returned) if isinstance(leaf, Ref)),
        frozenset(buffers),
        dynamic,
    )


def _steps(module: fx.GraphModule, meanings: dict[fx.Node, Any]) -> tuple[tuple[Step, ...], Any]:
    """The graph's calls, and what it returns. `meanings` starts with its placeholders."""

    def meant(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return (tuple if isinstance(value, tuple) else list)(map(meant, value))
        return meanings[value] if isinstance(value, fx.Node) else value

    steps: list[Step] = []
    for node in module.graph.nodes:
        if node.op == "get_attr":
            meanings[node] = _body(node.name, operator.attrgetter(node.target)(module))
        elif node.target is operator.getitem and isinstance(meanings[node.args[0]], list):
            meanings[node] = meanings[node.args[0]][node.args[1]]
        elif node.op == "call_function" and not _only_checks(node.target):
            # Node names shadow builtins and our own names, such as `max` and `inputs`.
            names, value = [f"{node.name.strip('_')}_out"], node.meta.get("val")
            if unpacks := isinstance(value, tuple | list):
                names = [f"{names[0]}{index}" for index in range(len(value))]
            while any(name in step.results for step in steps for name in names):
                names = [f"{name}_" for name in names]
            meanings[node] = list(map(Ref, names)) if unpacks else Ref(names[0])
            kwargs = {key: meant(item) for key, item in node.kwargs.items()}
            steps.append(Step(node.target, meant(node.args), kwargs, tuple(names), unpacks))
    return tuple(steps), meant(module.graph.output_node().args[0])


def _body(name: str, module: fx.GraphModule) -> Body:
    placeholders = module.graph.find_nodes(op="placeholder")
    meanings = {node: Ref(f"arg{index}") for index, node in enumerate(placeholders)}
    parameters = tuple(ref.name for ref in meanings.values())
    return Body(name, parameters, *_steps(module, meanings))


def _only_checks(target: Any) -> bool:
    """Export puts these back where they are needed."""
    return getattr(target, "__name__", "").startswith(("_assert_", "sym_constrain_range"))


def _dynamic_axes(traced: Tensor) -> dict[int, Bounds]:
    axes: dict[int, Bounds] = {}
    for axis, size in enumerate(traced.shape):
        if isinstance(size, torch.SymInt) and size.node.expr.free_symbols:
            span = size.node.shape_env.bound_sympy(size.node.expr)
            axes[axis] = int(span.lower), int(span.upper) if span.upper < 2**62 else None
    return axes


def _perform(step: Step, values: Mapping[str, Any]) -> dict[str, Any]:
    made = step.target(*_resolved(step.args, values), **_resolved(step.kwargs, values))
    return dict(zip(step.results, made if step.unpacks else [made], strict=True))


def _resolved(structure: Any, values: Mapping[str, Any]) -> Any:
    return pytree.tree_map_only(Ref, lambda ref: values[ref.name], structure)


def _copied(named: Mapping[str, Any]) -> dict[str, Any]:
    return pytree.tree_map_only(Tensor, Tensor.clone, dict(named))
