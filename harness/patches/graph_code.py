"""The shortcut that puts off generating a graph module's Python code."""

import functools
import keyword
import operator
import sys
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from etconform.harness.patches.private import fx_config
from etconform.harness.shortcut import STOCK_PACKAGES

_GENERATED = ("forward", "_code", "_lineno_map", "_prologue_start")
_fields = operator.attrgetter("op", "target", "name", "type", "_args", "_kwargs")
# Arguments that are always written as valid Python.
_LITERALS = {Node, bool, int, float, str, type(None), type(...)}
_LITERALS |= {torch.dtype, torch.device, torch.layout, torch.memory_format}


class _Snapshot:
    """A graph as it is now. A node's arguments are immutable, so references to them will do."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._nodes = graph, list(graph.nodes)
        self._fields = list(map(_fields, self._nodes))

    def surely_compiles(self) -> bool:
        """If not, `recompile` may have an error to raise, which cannot wait."""
        if not _has_default_codegen(self._graph) or fx_config.enrich_profiler_metadata:
            return False
        inputs, leaves = ["self"], list[Any]()
        for op, target, _, _, args, kwargs in self._fields:
            if op == "placeholder":
                if args or not target.isidentifier() or keyword.iskeyword(target):
                    return False
                inputs.append(target)
            elif op == "call_function" and not hasattr(target, "__name__"):
                return False
            torch.fx.node.map_aggregate((args, kwargs) if kwargs else args, leaves.append)
        return len(set(inputs)) == len(inputs) and _LITERALS.issuperset(map(type, leaves))

    def graph(self) -> Graph:
        """The graph itself, or if it has been edited since, a copy of what it was."""
        now = _Snapshot(self._graph)
        if now._nodes == self._nodes and _has_default_codegen(self._graph):
            pairs = zip(now._fields, self._fields, strict=True)
            if all(all(map(operator.is_, *pair)) for pair in pairs):
                return self._graph
        graph, copies = Graph(), {}
        for node, (op, target, name, kind, _, _) in zip(self._nodes, self._fields, strict=True):
            copies[node] = graph.create_node(op, target, name=name, type_expr=kind)
            copies[node].meta = node.meta
        for copy, (*_, args, kwargs) in zip(copies.values(), self._fields, strict=True):
            copy.args, copy.kwargs = torch.fx.map_arg((args, kwargs), copies.__getitem__)
        return graph


def _has_default_codegen(graph: Graph) -> bool:
    return type(graph._codegen) is torch.fx.graph.CodeGen and not graph._codegen._body_transformer


class _PendingCode:
    """Stands for what `recompile` returns."""

    def __init__(self, snapshot: _Snapshot) -> None:
        self._snapshot = snapshot

    @functools.cached_property
    def _code(self) -> Any:
        return self._snapshot.graph().python_code("self")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._code, name)


def generate_code_on_demand() -> None:
    """Every pass regenerates its graph's Python code, which is almost never run. When it is,
    it is the code of the graph as it was recompiled, whatever edits came after."""
    recompile, reduce = GraphModule.recompile, GraphModule.__reduce__

    class Pending:
        """Stands in a module's own class for what generating the code sets."""

        def __init__(self, module: Any, snapshot: _Snapshot, name: str) -> None:
            self._module, self._snapshot, self._name = module, snapshot, name

        def __get__(self, instance: Any, owner: Any) -> Any:
            state = vars(self._module)
            graph = state["_graph"]
            # The submodules were recompiled at the time, and may have been edited since too.
            state.update(_graph=self._snapshot.graph(), _recompile_submodules=list)
            try:
                generate(self._module)
            finally:
                state["_graph"] = graph
                del state["_recompile_submodules"]
            return getattr(owner if instance is None else instance, self._name)

    def generate(module: Any) -> Any:
        for name in _GENERATED:
            if isinstance(vars(type(module)).get(name), Pending):
                delattr(type(module), name)
        return recompile(module)

    def postpone(module: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        snapshot = _Snapshot(module._graph)
        if caller.partition(".")[0] not in STOCK_PACKAGES or not snapshot.surely_compiles():
            return generate(module)
        for name in _GENERATED:
            if name != "forward":
                vars(module).pop(name, None)
            setattr(type(module), name, Pending(module, snapshot, name))
        module._recompile_submodules()
        return _PendingCode(snapshot)

    def reduce_with_code(module: Any) -> Any:
        # Pickling saves the code from the module's own attributes.
        hasattr(module, "_code")
        return reduce(module)

    GraphModule.recompile, GraphModule.__reduce__ = postpone, reduce_with_code
