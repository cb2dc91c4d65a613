"""What a case or a plugin can register with torch, and a memo that follows it."""

import copy
import operator
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from executorch.exir import tracer

from etconform.harness.patches import private
from etconform.harness.shortcut import is_stock

_Value = TypeVar("_Value")
_kernels = operator.attrgetter("py_kernels")


class UntilRegistration(Generic[_Value]):
    """Remembers a value until an operator, a kernel or a decomposition is added, replaced or
    removed. Those are plain edits of dictionaries, so only comparing their contents can tell."""

    def __init__(self, compute: Callable[[], _Value]) -> None:
        self._compute = compute
        self._operators: list[Any] = []
        self._seen: list[Any] | None = None

    def __call__(self) -> _Value:
        if self._tables() != self._seen:
            self._value = self._compute()
            self._operators = _operators()
            self._seen = list(map(copy.copy, self._tables()))
        return self._value

    def _tables(self) -> list[Any]:
        return [
            private.find(private.DEFINITIONS),
            private.find(private.KERNELS),
            torch.ops.loaded_libraries,
            private.find(private.DECOMPOSITIONS),
            getattr(torch.export.decomp_utils, "PRESERVED_ATEN_CIA_OPS", None),
            getattr(tracer, "_QUANT_PRIMITIVES", None),
            # An operator from C++ is listed in its namespace once a model has named it.
            *map(vars, _custom_namespaces()),
            *map(_kernels, self._operators),
        ]


@UntilRegistration
def decompositions_are_stock() -> bool:
    """Whether all of ATen's decompositions are torch's and ExecuTorch's own."""
    kernels = [op.py_kernels.get(private.COMPOSITE) for op in private.aten_composites()]
    return all(map(is_stock, [*private.find(private.DECOMPOSITIONS).values(), *kernels]))


def _custom_namespaces() -> list[Any]:
    return [getattr(torch.ops, name) for name in private.find(private.NAMESPACES) if name != "aten"]


def _operators() -> list[Any]:
    """Those whose Python kernels decide what is decomposed, and how."""
    packets = [getattr(space, name) for space in _custom_namespaces() for name in space]
    overloads = [getattr(packet, name) for packet in packets for name in packet.overloads()]
    return [*private.aten_composites(), *overloads]
