"""Keeps chosen nodes in float, under any PT2E quantizer."""

import logging
from collections.abc import Collection
from typing import Any

from torch.fx import GraphModule
from torchao.quantization.pt2e.quantizer import Quantizer
from torchao.quantization.pt2e.quantizer.quantizer import Q_ANNOTATION_KEY

from etconform.harness.patches.private import empty_annotation


class KeptInFloat(Quantizer):
    def __init__(self, inner: Any, names: Collection[str]) -> None:
        super().__init__()
        self.inner, self._names = inner, set(names)

    def transform_for_annotation(self, model: GraphModule) -> Any:
        if absent := self._names - {node.name for node in model.graph.nodes}:
            names = ", ".join(sorted(absent))
            logging.getLogger("etconform").warning("etconform finds no node %s in a graph", names)
        return self.inner.transform_for_annotation(model)

    def annotate(self, model: GraphModule) -> Any:
        # A quantizer passes over what is annotated, and so over any pattern that holds it.
        for node in model.graph.nodes:
            if node.name in self._names:
                node.meta[Q_ANNOTATION_KEY] = empty_annotation()
        return self.inner.annotate(model)

    def validate(self, model: GraphModule) -> None:
        self.inner.validate(model)

    def prepare_obs_or_fq_callback(self, *args: Any, **kwargs: Any) -> None:
        self.inner.prepare_obs_or_fq_callback(*args, **kwargs)
