"""Acme's half that runs ahead of time: what it takes, and how it writes that down."""

from typing import Any

import torch
from acme_format import instruction
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.dialects._ops import ops
from torch.export import ExportedProgram

aten = ops.edge.aten
# In the order of `Code` in runtime/kernels.h.
OPERATORS = [
    aten.add.Tensor,
    aten.sub.Tensor,
    aten.mul.Tensor,
    aten.div.Tensor,
    aten.neg.default,
    aten.relu.default,
]


class AcmePartitioner(Partitioner):
    """Gives each node that it takes a partition of its own."""

    delegation_spec = DelegationSpec("AcmeBackend", [])

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        tags = {}
        for node in exported_program.graph.nodes:
            if node.target in OPERATORS and all(map(_is_dense_float32, (node, *node.args))):
                node.meta["delegation_tag"] = node.name
                tags[node.name] = self.delegation_spec
        return PartitionResult(exported_program, tags)


class AcmeBackend(BackendDetails):
    @staticmethod
    def preprocess(program: ExportedProgram, compile_specs: Any) -> PreprocessResult:
        inputs = program.graph.find_nodes(op="placeholder")
        [node] = (node for node in program.graph.nodes if node.op == "call_function")
        left, right = inputs.index(node.args[0]), inputs.index(node.args[-1])
        fields = OPERATORS.index(node.target), node.kwargs.get("alpha", 1), left, right
        return PreprocessResult(instruction(*fields))


def _is_dense_float32(operand: Any) -> bool:
    value = operand.meta.get("val") if isinstance(operand, torch.fx.Node) else None
    if not isinstance(value, torch.Tensor) or not all(type(size) is int for size in value.shape):
        return False
    return value.dtype == torch.float32 and value.dim_order() == tuple(range(value.dim()))
