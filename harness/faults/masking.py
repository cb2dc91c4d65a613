"""Keeps chosen nodes out of any partitioner's delegate.

The partitioner is shown an operator that it does not know in their place, so its own rules place
the rest. Taking tags away afterwards would leave cycles, and halves of quantized patterns.
"""

import contextlib
import hashlib
import logging
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from executorch.exir import EdgeProgramManager
from executorch.exir.backend.partitioner import Partitioner
from executorch.exir.dialects._ops import ops
from executorch.exir.program import _program
from torch.export import ExportedProgram
from torch.fx import Node

from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Choice
from etconform.harness.graph.op import Op, operators

# In a node's `meta["custom"]`, which what it decomposes into inherits, and so does a cut copy.
_MARK = "etconform_kept_out_"

# A real operator, since partitioners read its schema. It is taken off before the graph runs.
torch.library.define("etconform::kept_out", "(Tensor self) -> Tensor")

_log = logging.getLogger("etconform")


def reason(node: Node) -> str:
    """Why the node was kept out, if it was."""
    marks = node.meta.get("custom", {}).items()
    return next((why for key, why in marks if str(key).startswith(_MARK) and why), "")


def delegate_of(partitioner: Any) -> str | None:
    return getattr(getattr(partitioner, "delegation_spec", None), "backend_id", None)


class Masking(Partitioner):
    def __init__(self, inner: Any, choice: Choice, logs: bool = False) -> None:
        # Many partitioners never call their base class, and so have no spec.
        super().__init__(getattr(inner, "spec", {}))
        self.inner, self._choice, self._logs = inner, choice, logs
        self.delegation_spec = getattr(inner, "delegation_spec", None)
        self._has_seen_names = False
        # Marks outlive a lowering, so each choice reads only its own.
        named = repr((choice, delegate_of(inner))).encode()
        self._key = _MARK + hashlib.sha256(named).hexdigest()[:12]

    def transform_for_pre_decomposition(self, program: ExportedProgram) -> ExportedProgram:
        # A cut copy has the marks of its original, and other names and neighbours.
        self._mark(program, lambda marks: self._key not in marks)
        self._has_seen_names = True
        if self._logs and isinstance(self._choice, Nodes):
            present = {op.node.name for op in operators(program.graph_module)}
            if absent := [name for name in self._choice.names if name not in present]:
                _log.warning("etconform finds no node %s in a graph", ", ".join(absent))
        return self.inner.transform_for_pre_decomposition(program)  # type: ignore[no-any-return]

    def ops_to_not_decompose(self, program: ExportedProgram) -> Any:
        """A node that stays behind needs kernels, though the backend asked to keep it whole."""
        whole, check = self.inner.ops_to_not_decompose(program)
        if check is None and not any(node.target in whole for node in self._kept(program)):
            # A filter would switch ExecuTorch to another way of decomposing.
            return whole, None
        return whole, lambda node: not self._is_kept(node) and (check is None or check(node))

    def partition(self, program: ExportedProgram) -> Any:
        if isinstance(self._choice, Nodes) and not self._has_seen_names:
            raise RuntimeError("nodes are kept out by name only in to_edge_transform_and_lower")
        self._mark(program, lambda marks: not marks.get(self._key))
        hidden = {node: node.target for node in self._kept(program)}
        for node in hidden:
            node.target = ops.edge.etconform.kept_out.default
        try:
            result = self.inner.partition(program)
        finally:
            for node, target in hidden.items():
                node.target = target
        if taken := [node.name for node in hidden if "delegation_tag" in node.meta]:
            raise RuntimeError(f"the partitioner takes any operator, so it took {', '.join(taken)}")
        return result

    def _mark(self, program: ExportedProgram, is_open: Callable[[dict[str, Any]], bool]) -> None:
        asked = [op for op in operators(program.graph_module) if is_open(_marks(op.node))]
        for op, why in zip(asked, self._choice(asked, delegate_of(self.inner)), strict=True):
            op.node.meta["custom"] = {**_marks(op.node), self._key: why}
            if why and self._logs:
                _log.warning("etconform keeps %s out of the delegate: %s", _named(op), why)

    def _is_kept(self, node: Node) -> bool:
        return node.op == "call_function" and bool(_marks(node).get(self._key))

    def _kept(self, program: ExportedProgram) -> list[Node]:
        return [op.node for op in operators(program.graph_module) if self._is_kept(op.node)]


@contextlib.contextmanager
def applied(choice: Choice | None) -> Iterator[None]:
    """Masks every partitioner that reaches ExecuTorch, even inside a vendor's own function."""
    if choice is None:
        yield
        return
    begin, to_backend = _program._gen_edge_manager_for_partitioners, EdgeProgramManager.to_backend
    made: list[Masking] = []

    def masked(partitioner: Any) -> Any:
        if partitioner not in made:
            made.append(partitioner := Masking(partitioner, choice))
        return partitioner

    def beginning(partitioner: dict[str, list[Any]], *args: Any, **kwargs: Any) -> Any:
        # In place, since the caller partitions with this dict afterwards.
        partitioner.update({name: list(map(masked, own)) for name, own in partitioner.items()})
        return begin(partitioner, *args, **kwargs)

    def partitioning(edge: Any, partitioner: Any) -> Any:
        if isinstance(partitioner, dict):
            return to_backend(edge, {name: masked(own) for name, own in partitioner.items()})
        return to_backend(edge, masked(partitioner))

    with (
        mock.patch.object(_program, "_gen_edge_manager_for_partitioners", beginning),
        mock.patch.object(EdgeProgramManager, "to_backend", partitioning),
    ):
        yield
    if not made:
        raise RuntimeError("no node could be kept out: no partitioner was used in this process")


def _marks(node: Node) -> dict[str, Any]:
    return dict(node.meta.get("custom") or {})


def _named(op: Op) -> str:
    path = [("", ""), *op.node.meta.get("nn_module_stack", {}).values()][-1][0]
    return f"{op.node.name} in {path}" if path else op.node.name
