"""Keeps chosen nodes in float, under any PT2E quantizer."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e.quantizer import Quantizer
from torchao.quantization.pt2e.quantizer.quantizer import Q_ANNOTATION_KEY

from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Choice
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import empty_annotation

# In a node's `meta["custom"]`, which outlives a quantizer's own passes. Its name may not.
_MARK = "etconform_kept_in_float"
# By these a quantizer can tell an operator without looking at it.
_SOURCES = ("source_fn_stack", "torch_fn", "nn_module_stack")

# It claims to write, or a quantizer that removes dead code would remove a hidden write.
torch.library.define("etconform::kept_in_float", "(Tensor(a!) self) -> Tensor(a!)")

_log = logging.getLogger("etconform")


class KeptInFloat(Quantizer):
    """If the user asked for the guard, `for_user`, it logs what it keeps in float."""

    def __init__(
        self, inner: Any, choice: Choice, for_user: bool = False, backend: str | None = None
    ) -> None:
        super().__init__()
        self.inner, self._choice, self._for_user, self._backend = inner, choice, for_user, backend

    def transform_for_annotation(self, model: GraphModule) -> Any:
        named = self._choice.names if isinstance(self._choice, Nodes) else ()
        if absent := set(named) - {node.name for node in model.graph.nodes}:
            _log.warning("etconform finds no node %s in a graph", ", ".join(sorted(absent)))
        ops = [Op(node) for node in model.graph.nodes if node.op == "call_function"]
        for op, why in zip(ops, self._choice(ops, self._backend), strict=True):
            if why:
                op.node.meta["custom"] = {**op.node.meta.get("custom", {}), _MARK: True}
                if self._for_user:
                    _log.warning("etconform keeps %s in float: %s", op.node.name, why)
        return self.inner.transform_for_annotation(model)

    def annotate(self, model: GraphModule) -> Any:
        with contextlib.ExitStack() as hiding:
            for node in model.graph.nodes:
                if node.op == "call_function" and _MARK in node.meta.get("custom", {}):
                    hiding.enter_context(_hidden(node))
            return self.inner.annotate(model)

    def validate(self, model: GraphModule) -> None:
        self.inner.validate(model)

    def prepare_obs_or_fq_callback(self, *args: Any, **kwargs: Any) -> None:
        self.inner.prepare_obs_or_fq_callback(*args, **kwargs)


@contextlib.contextmanager
def _hidden(node: Node) -> Iterator[None]:
    """Most quantizers pass over what is annotated. The rest pass over an unknown operator."""
    node.meta[Q_ANNOTATION_KEY] = empty_annotation()
    node.meta["custom"] = {key: v for key, v in node.meta["custom"].items() if key != _MARK}
    target, sources = node.target, {key: node.meta.pop(key) for key in _SOURCES if key in node.meta}
    node.target = torch.ops.etconform.kept_in_float.default
    try:
        yield
    finally:
        node.target = target
        node.meta.update(sources)
