"""The quantizer rejects `max` and `min` over a dimension if their indices are used."""

import torch

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    results = op.node.users if op.is_a("max", "min") and op.gives("dim") else ()
    return any(result.args[1] == 1 and result.users for result in results)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error="Argmax is not supported by the arm_quantizer",
    avoidable=False,
    workaround="Use `amax` and `argmax`, or `amin` and `argmin`.",
    flow="arm_tosa_int",
)


def model() -> object:
    return lambda x: tuple(x.max(1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
