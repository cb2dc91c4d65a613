"""Keeps chosen nodes out of any partitioner's delegate.

The partitioner is shown an operator that it does not know in their place, so its own rules place
the rest. Taking tags away afterwards would leave cycles, and halves of quantized patterns.
"""

import contextlib
import difflib
import hashlib
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch
from executorch.exir.backend.partitioner import Partitioner
from torch.export import ExportedProgram
from torch.fx import Node

from etconform.harness.errors import UsageError
from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Choice
from etconform.harness.graph import origins
from etconform.harness.graph.op import Op, note_inputs, operators
from etconform.harness.patches import hooks
from etconform.harness.patches.private import dialects

# In a node's `meta["custom"]`, which what it decomposes into inherits, and so does a cut copy.
_MARK = "etconform_kept_out_"
# How results begin the reason for such a node.
KEPT_OUT = "kept out"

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
    """If the user asked for it, `for_user`, it logs what it keeps out and refuses unknown names."""

    def __init__(self, inner: Any, choice: Choice, for_user: bool = False) -> None:
        # Many partitioners never call their base class, and so have no spec.
        super().__init__(getattr(inner, "spec", {}))
        self.inner, self._choice, self._for_user = inner, choice, for_user
        self.delegation_spec = getattr(inner, "delegation_spec", None)
        self._has_seen_names = False
        # Marks outlive a lowering, so each choice reads only its own.
        named = repr((choice, delegate_of(inner))).encode()
        self._key = _MARK + hashlib.sha256(named).hexdigest()[:12]

    def transform_for_pre_decomposition(self, program: ExportedProgram) -> ExportedProgram:
        # Names are checked once. A later export may be of another method, or of a part.
        if self._for_user and isinstance(self._choice, Nodes) and not self._has_seen_names:
            self._check_names(self._choice.names, _methods_beside(program))
        # A cut copy has the marks of its original, and other names and neighbours.
        self._mark(program, lambda marks: self._key not in marks)
        self._has_seen_names = True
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
            node.target = dialects.edge.etconform.kept_out.default
        try:
            result = self.inner.partition(program)
        finally:
            for node, target in hidden.items():
                node.target = target
        if taken := [node.name for node in hidden if "delegation_tag" in node.meta]:
            raise RuntimeError(f"the partitioner takes any operator, so it took {', '.join(taken)}")
        return result

    def _check_names(self, names: Sequence[str], programs: Sequence[ExportedProgram]) -> None:
        nodes = [op.node for program in programs for op in operators(program.graph_module)]
        if any(_marks(node).keys() & {self._key, origins.TAG} for node in nodes):
            # These graphs were checked before, or are parts that etconform cut from the model.
            return
        present = {node.name for node in nodes}
        if absent := [name for name in names if name not in present]:
            raise UsageError("\n".join(_no_such_node(name, present) for name in absent))

    def _mark(self, program: ExportedProgram, is_open: Callable[[dict[str, Any]], bool]) -> None:
        note_inputs(program)
        asked = [op for op in operators(program.graph_module) if is_open(_marks(op.node))]
        for op, why in zip(asked, self._choice(asked, delegate_of(self.inner)), strict=True):
            op.node.meta["custom"] = {**_marks(op.node), self._key: why}
            if why and self._for_user:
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
    made: list[Masking] = []

    def masked(partitioner: Any) -> Any:
        if partitioner not in made:
            made.append(partitioner := Masking(partitioner, choice))
        return partitioner

    with hooks.wrapping_partitioners(masked):
        yield
    if not made:
        raise RuntimeError("no node could be kept out: no partitioner was used in this process")


def _methods_beside(program: ExportedProgram) -> list[ExportedProgram]:
    """It, and all that are lowered with it: a partitioner is shown one at a time."""
    lowered = [call.programs for call in hooks.lowering_calls() if call.programs]
    return [program, *lowered[-1].values()] if lowered else [program]


def _no_such_node(name: str, present: Collection[str]) -> str:
    nearest = ", ".join(map(repr, difflib.get_close_matches(str(name), present, cutoff=0)))
    return f"keep_out: no method has an operator named {name!r}. Nearest: {nearest or 'none'}"


def _marks(node: Node) -> dict[str, Any]:
    return dict(node.meta.get("custom") or {})


def _named(op: Op) -> str:
    path = origins.module(op.node)
    return f"{op.node.name} in {path}" if path else op.node.name
