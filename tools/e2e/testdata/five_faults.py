"""A plugin whose flow, `five`, is XNNPACK with five faults planted in its compiler.

- `tanh` is compiled as `sigmoid`, which spoils all that decomposes into it.
- `sub` is compiled as `add`.
- `abs` is compiled as `neg`, but only when its input stays inside the partition.
- A partition with `floor` is compiled to zeros, which the runtime refuses.
- A partition that takes float16 fails to compile.
"""

import dataclasses

from etconform.backends.xnnpack.flows import FLOWS as XNNPACK


def plant():
    import torch
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops

    aten, compile_partition = ops.edge.aten, XnnpackBackend.preprocess
    swapped = {aten.tanh.default: aten.sigmoid.default, aten.sub.Tensor: aten.add.Tensor}

    def faulty(partition, specs):
        nodes = list(partition.graph.nodes)
        if nodes[0].meta["val"].dtype == torch.float16:
            raise ValueError("no kernel for half")
        for node in nodes:
            if node.target is aten.abs.default and node.args[0].op != "placeholder":
                node.target = aten.neg.default
            node.target = swapped.get(node.target, node.target)
        compiled = compile_partition(partition, specs)
        if any(node.target is aten.floor.default for node in nodes):
            compiled.processed_bytes = bytes(len(compiled.processed_bytes))
        return compiled

    XnnpackBackend.preprocess = faulty


FLOWS = [dataclasses.replace(XNNPACK[0], name="five", prepare=plant)]
