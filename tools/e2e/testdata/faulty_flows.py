"""A plugin whose flow, `faulty`, is XNNPACK with three faults planted in its compiler.

- `tanh` is compiled as `sigmoid`.
- `abs` is compiled as `neg`, but only when fused: when its input stays inside the partition.
- A partition with `floor` is compiled to zeros, which the runtime refuses.
"""

import dataclasses
import functools

from etconform.backends.xnnpack.flows import FLOWS as XNNPACK


def is_inner(node):
    return node.op != "placeholder" and all(user.op != "output" for user in node.users)


@functools.cache
def plant():
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops

    aten, compile_partition = ops.edge.aten, XnnpackBackend.preprocess

    def faulty(partition, specs):
        nodes = list(partition.graph.nodes)
        for node in nodes:
            if node.target is aten.tanh.default:
                node.target = aten.sigmoid.default
            elif node.target is aten.abs.default and is_inner(node.args[0]):
                node.target = aten.neg.default
        compiled = compile_partition(partition, specs)
        if any(node.target is aten.floor.default for node in nodes):
            compiled.processed_bytes = bytes(len(compiled.processed_bytes))
        return compiled

    XnnpackBackend.preprocess = faulty


FLOWS = [dataclasses.replace(XNNPACK[0], name="faulty", prepare=plant)]
