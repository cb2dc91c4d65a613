"""Keeps chosen nodes in float, under any PT2E quantizer."""

import logging
from typing import Any

from torch.fx import GraphModule
from torchao.quantization.pt2e.quantizer import Quantizer
from torchao.quantization.pt2e.quantizer.quantizer import Q_ANNOTATION_KEY

from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Choice
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import empty_annotation

_log = logging.getLogger("etconform")


class KeptInFloat(Quantizer):
    """If the user asked for the guard, `for_user`, it logs what it keeps in float."""

    def __init__(self, inner: Any, choice: Choice, for_user: bool = False) -> None:
        super().__init__()
        self.inner, self._choice, self._for_user = inner, choice, for_user

    def transform_for_annotation(self, model: GraphModule) -> Any:
        named = self._choice.names if isinstance(self._choice, Nodes) else ()
        if absent := set(named) - {node.name for node in model.graph.nodes}:
            _log.warning("etconform finds no node %s in a graph", ", ".join(sorted(absent)))
        return self.inner.transform_for_annotation(model)

    def annotate(self, model: GraphModule) -> Any:
        ops = [Op(node) for node in model.graph.nodes if node.op == "call_function"]
        for op, why in zip(ops, self._choice(ops, None), strict=True):
            if why:
                # A quantizer passes over what is annotated, and so over any pattern that holds it.
                op.node.meta[Q_ANNOTATION_KEY] = empty_annotation()
                if self._for_user:
                    _log.warning("etconform keeps %s in float: %s", op.node.name, why)
        return self.inner.annotate(model)

    def validate(self, model: GraphModule) -> None:
        self.inner.validate(model)

    def prepare_obs_or_fq_callback(self, *args: Any, **kwargs: Any) -> None:
        self.inner.prepare_obs_or_fq_callback(*args, **kwargs)
