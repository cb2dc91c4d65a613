"""Walks a lowered graph, into its delegates and its control flow."""

import operator
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch
from executorch.exir import schema
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node

from etconform.harness.cost import arithmetic
from etconform.harness.cost.anatomy import Operation, Place, Step
from etconform.harness.cost.arithmetic import Sizes
from etconform.harness.graph import names, origins
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import pytree
from etconform.harness.stages.lower import is_delegate_call, replaced_by

# Export gives this to the nodes that it adds for sizes.
_OF_NO_MODULE = "_empty_nn_module_stack"
# Their bodies run once for each row of this argument.
_LOOPS = {"map_impl": 1, "scan": 2}
# An operator that only lays a weight out anew, or dequantizes it, leaves it a stored one.
_OF_A_STORED_WEIGHT = ("permute", "view", "t", "transpose")


def place(node: Node) -> Place:
    """A quantizer's node has no place of its own, and takes that of a neighbour."""
    name, op = origins.name(node), Op(node)
    if names.is_quantizing(op.name):
        neighbours = (other.node for other in (op.input, *op.users))
        node = next((other for other in neighbours if _computes(other)), node)
    if _OF_NO_MODULE in origins.module(node):
        return Place(name)
    return Place(name, origins.module(node), Path(origins.source(node)).name, origins.layer(node))


def lowered_module(call: Node) -> Any:
    return operator.attrgetter(call.args[0].target)(call.graph.owning_module)  # type: ignore[union-attr]


def steps(program: ExportedProgram, sizes: Sizes) -> Iterator[tuple[Node, Step]]:
    """In order. Both sides of a branch count, and the body of a `while_loop` counts once."""
    return _steps(program.graph_module, _stored(program), sizes, 1)


def steps_of_plan(plan: schema.ExecutionPlan) -> Iterator[tuple[int, Step]]:
    """With their numbers. A serialized method has only the names of kernels and backends."""
    for number, step in instructions(plan):
        if isinstance(step, schema.DelegateCall):
            yield number, Step((), plan.delegates[step.delegate_index].id)
        elif isinstance(step, schema.KernelCall):
            name = plan.operators[step.op_index].name
            yield number, Step([Operation(Place(name), name)])


def instructions(plan: schema.ExecutionPlan) -> Iterator[tuple[int, Any]]:
    return enumerate(one.instr_args for chain in plan.chains for one in chain.instructions)


def _stored(program: ExportedProgram) -> set[str]:
    signature = program.graph_signature
    written = set(signature.buffers_to_mutate.values())
    return {
        spec.arg.name
        for spec in signature.input_specs
        if spec.kind != InputKind.USER_INPUT and spec.target not in written
    }


def _constants(module: GraphModule, stored: Collection[str]) -> set[Node]:
    """The nodes that depend on no input and no state."""
    found: set[Node] = set()
    for node in module.graph.nodes:
        if node.op == "placeholder":
            found.update([node] if node.name in stored else [])
        elif node.target is operator.getitem and is_delegate_call(node.all_input_nodes[0].target):
            found.update([node] if _is_constant_output(node, found) else [])
        elif found.issuperset(n for n in node.all_input_nodes if not _is_allocation(n)):
            found.add(node)
    return found


def _is_constant_output(item: Node, constants: Collection[Node]) -> bool:
    """A partition may compute a weight, beside what it makes of the input."""
    call, output = item.all_input_nodes[0], cast(int, item.args[1])
    inner = lowered_module(call).original_module
    operands = zip(inner.graph_signature.user_inputs, call.args[1:], strict=False)
    stored = _stored(inner) | {name for name, operand in operands if operand in constants}
    return inner.graph.output_node().args[0][output] in _constants(inner.graph_module, stored)


def _steps(
    module: GraphModule, stored: Collection[str], sizes: Sizes, times: int
) -> Iterator[tuple[Node, Step]]:
    constants = _constants(module, stored)
    for node in module.graph.nodes:
        if not _computes(node):
            continue
        if is_delegate_call(node.target):
            yield node, _partition(lowered_module(node), sizes, times)
        elif bodies := _bodies(node):
            for body in bodies:
                yield from _steps(body, (), sizes, times * _rounds(node, sizes))
        else:
            operation = _operation(
                node, bool(replaced_by(node)), times * arithmetic.of(node, sizes), constants
            )
            yield node, Step([operation])


def _partition(lowered: Any, sizes: Sizes, times: int) -> Step:
    """A backend lays its weights out once, so that costs nothing in a call."""
    found = []
    for node, step in steps(lowered.original_module, sizes):
        for one in step.operations:
            work = 0 if one.is_constant and _only_prepares(node) else times * one.arithmetic
            found.append(replace(one, is_delegated=True, arithmetic=work))
    return Step(found, lowered.backend_id, dict(lowered.meta.get("debug_handle_map") or {}))


def _operation(node: Node, is_delegated: bool, work: int, constants: Collection[Node]) -> Operation:
    values = pytree.tree_leaves([other.meta.get("val") for other in (*node.all_input_nodes, node)])
    dtypes = (str(value.dtype).removeprefix("torch.") for value in filter(torch.is_tensor, values))
    weight = None if is_delegated else _varying_weight(Op(node), constants)
    return Operation(
        place(node),
        names.operator_name(node.target),
        work,
        is_delegated,
        dtype=" and ".join(dict.fromkeys(dtypes)),
        is_dynamic=Op(node).is_dynamic,
        is_constant=node in constants,
        has_varying_weight=weight is not None,
        has_computed_weight=weight in constants,
        handle=node.meta.get("debug_handle"),
    )


def _varying_weight(op: Op, constants: Collection[Node]) -> Node | None:
    """The node that gives a layer's weight, unless that is stored."""
    if not op.is_a(*names.CONVOLUTIONS, "linear", "addmm", "mm"):
        return None
    weight: Any = op.node.args[2 if op.is_a("addmm") else 1]
    source = weight
    while _only_prepares(source):
        source = source.all_input_nodes[0]
    is_stored = source.op == "placeholder" and source in constants
    return None if is_stored else weight


def _only_prepares(node: Node) -> bool:
    return Op(node).is_a(*_OF_A_STORED_WEIGHT) or names.is_quantizing(Op(node).name)


def _computes(node: Node) -> bool:
    is_call = node.op == "call_function" and node.target is not operator.getitem
    return is_call and not _is_allocation(node)


def _is_allocation(node: Node) -> bool:
    return node.op == "call_function" and Op(node).is_a("alloc")


def _bodies(node: Node) -> list[GraphModule]:
    module = node.graph.owning_module
    sources = (source for source in node.all_input_nodes if source.op == "get_attr")
    values = (operator.attrgetter(source.target)(module) for source in sources)  # type: ignore[arg-type]
    return [value for value in values if isinstance(value, GraphModule)]


def _rounds(node: Node, sizes: Sizes) -> int:
    if (argument := _LOOPS.get(Op(node).name)) is None:
        return 1
    rows = pytree.tree_leaves(node.args[argument])
    return next((shape[0] for row in rows for shape in arithmetic.shapes(row, sizes) if shape), 1)
