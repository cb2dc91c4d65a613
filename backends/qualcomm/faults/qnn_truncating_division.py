"""Truncating division can be one too small where the quotient is about whole."""

from collections.abc import Sequence

import torch

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _is_about_whole(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    quotient = operands[0] / (operands[1] if len(operands) > 1 else op["other"])
    return torch.isclose(quotient, quotient.round(), rtol=2**-9).double()


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("div") and op["rounding_mode"] == "trunc" and not op.input.is_integer
    ),
    off_by=OffBy(each=_is_about_whole),
)


def model() -> object:
    return lambda x, y: x.div(y, rounding_mode="trunc")


def inputs() -> tuple[object, ...]:
    return (torch.arange(1.0, 257).half(), torch.arange(1.0, 257).half())
