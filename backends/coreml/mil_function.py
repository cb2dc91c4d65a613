"""Interprets one function of a serialized MIL program.

Each operation is computed in 64 bits and rounded to the type that the program gives its result.
None uses coremltools' value inference, which in places departs from the operation's definition.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from coremltools.converters.mil.frontend.milproto import load as milproto
from coremltools.proto import MIL_pb2

from etconform.backends.coreml import mil_elementwise, mil_layers, mil_spatial, mil_tensor
from etconform.harness.executor import CannotRun

# Each takes its operands by their names in MIL.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **mil_elementwise.OPERATIONS,
    **mil_layers.OPERATIONS,
    **mil_spatial.OPERATIONS,
    **mil_tensor.OPERATIONS,
}
_STRUCTURAL = ("const", "cond", "while_loop", "read_state", "write_state")
_VARIADIC = ("values", "loop_vars")

Scope = dict[str, Any]


class InvalidProgram(Exception):
    """The program breaks MIL's rules on these inputs: a fault of the conversion."""


class Function:
    """Raises `CannotRun` for a function with an operation that has no evaluation here."""

    def __init__(self, function: Any, weights: Path) -> None:
        self._block = function.block_specializations[function.opset]
        self._context = milproto.TranscriptionContext(str(weights))
        self._constants: Scope = {}
        self._load(self._block)
        self._inputs, self._states = {}, {}
        for given in function.inputs:
            if given.type.HasField("stateType"):
                # A Core ML model holds no initial value for a state.
                held = given.type.stateType.wrappedType.tensorType
                shape = [dimension.constant.size for dimension in held.dimensions]
                self._states[given.name] = np.zeros(shape, _dtype(held))
            else:
                self._inputs[given.name] = _dtype(given.type.tensorType)

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            scope = {name: inputs[name].astype(dtype) for name, dtype in self._inputs.items()}
            results = self._run(self._block, {**self._constants, **self._states, **scope})
        return dict(zip(self._block.outputs, results, strict=True))

    def _load(self, block: Any) -> None:
        for op in block.operations:
            if op.type == "const":
                self._constants[op.outputs[0].name] = self._literal(op.attributes["val"])
            elif op.type not in _STRUCTURAL:
                _check_evaluable(op)
            for inner in op.blocks:
                self._load(inner)

    def _literal(self, value: Any) -> Any:
        loaded = milproto._load_value(self._context, value)
        return loaded if isinstance(loaded, str) else np.asarray(loaded)

    def _run(self, block: Any, outer: Scope, arguments: Sequence[Any] = ()) -> list[Any]:
        scope = outer | {i.name: a for i, a in zip(block.inputs, arguments, strict=True)}
        for op in block.operations:
            if op.type != "const":
                results = self._evaluate(op, scope)
                for declared, result in zip(op.outputs, results, strict=True):
                    scope[declared.name] = _as_declared(result, declared.type.tensorType, op.type)
        return [scope[name] for name in block.outputs]

    def _evaluate(self, op: Any, scope: Scope) -> Sequence[Any]:
        operands: Scope = {}
        for name, bound in op.inputs.items():
            values = [
                _widened(scope[a.name] if a.HasField("name") else self._literal(a.value))
                for a in bound.arguments
            ]
            operands[name] = values if name in _VARIADIC else values[0]
        if op.type == "cond":
            return self._run(op.blocks[0 if operands["pred"] else 1], scope)
        if op.type == "while_loop":
            carried = operands["loop_vars"]
            while self._run(op.blocks[0], scope, carried)[0]:
                carried = self._run(op.blocks[1], scope, carried)
            return carried
        if op.type == "read_state":
            return [self._states[op.inputs["input"].arguments[0].name]]
        if op.type == "write_state":
            state = op.inputs["input"].arguments[0].name
            self._states[state] = operands["data"].astype(self._states[state].dtype)
            return []
        try:
            results = OPERATIONS[op.type](**operands)
        except (IndexError, ValueError) as error:
            # numpy's wording changes between releases, so it stays off the first line.
            raise InvalidProgram(f"MIL's {op.type} cannot take its operands\n{error}") from None
        return results if isinstance(results, list | tuple) else [results]


def _check_evaluable(op: Any) -> None:
    if op.type not in OPERATIONS:
        raise CannotRun(f"the MIL evaluator has no {op.type}")
    try:
        inspect.signature(OPERATIONS[op.type]).bind(**dict.fromkeys(sorted(op.inputs)))
    except TypeError as error:
        raise CannotRun(f"the MIL evaluator has no such form of {op.type}: {error}") from None


def _dtype(tensor_type: Any) -> np.dtype:
    return np.dtype(MIL_pb2.DataType.Name(tensor_type.dataType).lower())


def _widened(value: Any) -> Any:
    if isinstance(value, str) or value.dtype == bool:
        return value
    return value.astype(np.float64 if value.dtype.kind == "f" else np.int64)


def _as_declared(result: Any, declared: Any, op_type: str) -> np.ndarray:
    array = np.asarray(result).astype(_dtype(declared))
    sizes = [d.constant.size if d.HasField("constant") else None for d in declared.dimensions]
    if array.ndim != len(sizes) or any(
        size not in (None, actual) for size, actual in zip(sizes, array.shape, strict=True)
    ):
        # Either could be wrong, so nothing is said of the conversion.
        raise CannotRun(
            f"the program and the MIL evaluator differ on the shape of {op_type}\n"
            f"{sizes} is declared, and {list(array.shape)} computed."
        )
    return array
