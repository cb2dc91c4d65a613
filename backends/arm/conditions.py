"""What the conditions of Arm's faults share."""

from etconform.harness.graph.op import Op

# VGF and Ethos-U are compiled from TOSA, so a fault of its passes is in all three.
BACKENDS = ("TOSABackend", "VgfBackend", "EthosUBackend")


def is_float(op: Op) -> bool:
    """Whether it computes in floats. A quantized function becomes a table."""
    return not (op.is_integer or any(Op(u).name.startswith("quantize_") for u in op.node.users))
