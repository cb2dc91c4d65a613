"""Holds a user's own program and data files to the case. A misfit is never the backend's fault."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type

from etconform.harness.errors import BadCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline.prepare import Model
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Outcome, Stage
from etconform.harness.settings import Settings
from etconform.harness.stages import lower
from etconform.harness.stages.program_file import ProgramFile, read_data


def fitted(prepared: Prepared, tracker: Tracker) -> Prepared:
    """Also gives the result what the program delegates."""
    path, methods, result = prepared.program, list(prepared.methods), tracker.result
    with tracker.stage(Stage.BUILD):
        program = ProgramFile(path)
        for misfit in _misfits(program, prepared):
            raise BadCase(f"{path} does not fit this model: {misfit}")
        _check_data(program, prepared, prepared.data_files)
        kernels = program.kernels(methods)
        lower.count_serialized(program.methods[name] for name in methods).note_in(result)
    if any(kernel.startswith("quantized_decomposed::") for kernel in kernels):
        import executorch.kernels.quantized  # noqa: F401
    return replace(prepared, kernels=kernels)


@contextlib.contextmanager
def explaining(settings: Settings, model: Model, flow: Flow, tracker: Tracker) -> Iterator[None]:
    """Around the run. These misfits are too unsure to refuse a program that works."""
    path, data_files, result = settings.pte, settings.ptd, tracker.result
    try:
        yield
    except Failure as failure:
        if path and failure.outcome == Outcome.PTE_LOAD_FAIL:
            with tracker.stage(Stage.BUILD):
                _explain_refusal(path, data_files, flow, result.partitions)
        raise
    if not path or result.result != Outcome.OUTPUT_MISMATCH_FAIL or result.figure:
        return
    if not model.is_quantized:
        with tracker.stage(Stage.BUILD):
            for file in data_files:
                _check_weights(file, model.built.module)
        result.stage = Stage.COMPARE
    result.error = (
        f"{path} may be another model's program, or be quantized otherwise than the reference.\n"
        f"{result.error}"
    )


def _misfits(program: ProgramFile, prepared: Prepared) -> Iterator[str]:
    for method in prepared.methods:
        if method not in program.methods:
            yield f"it has no method {method}, only {', '.join(program.methods) or 'none'}"
    for call in prepared.calls:
        yield from _misfits_of_call(program.methods[call.method], call)


def _misfits_of_call(plan: schema.ExecutionPlan, call: PreparedCall) -> Iterator[str]:
    inputs, outputs = ([plan.values[i].val for i in side] for side in (plan.inputs, plan.outputs))
    if len(inputs) != len(call.inputs):
        yield f"the number of inputs of {plan.name} is {len(inputs)}, and not {len(call.inputs)}"
    if len(outputs) != len(call.expected):
        count = len(call.expected)
        yield f"the number of outputs of {plan.name} is {len(outputs)}, and not {count}"
    is_static = not any(getattr(own, "shape_dynamism", 0) for own in inputs)
    for n, (own, given) in enumerate(zip(inputs, call.inputs, strict=True)):
        if torch.is_tensor(given):
            fits, theirs = _takes(own, given), _describe(given.dtype, given.shape)
        else:
            # A number is fixed when the program is exported, unless sizes depend on it.
            fixed = list(vars(own).values()) if is_static else []
            fits = not isinstance(own, schema.Tensor) and all(
                str(value) == str(given) or value == given for value in fixed
            )
            theirs = repr(given)
        if not fits:
            yield f'input {n} of {plan.name} is {_of(own)}, but "{call.name}" has {theirs}'
    for n, (own, wanted) in enumerate(zip(outputs, call.expected, strict=False)):
        if not isinstance(dtype := getattr(torch, wanted.dtype, None), torch.dtype):
            continue
        # numpy holds the two parts of a complex number along one more axis.
        shape = wanted.values.shape[: -1 if dtype.is_complex else None]
        if not _holds(own, dtype, shape):
            theirs = _describe(dtype, shape)
            yield f"output {n} of {plan.name} is {_of(own)}, but the model gives {theirs}"


def _takes(own: Any, given: torch.Tensor) -> bool:
    return _holds(own, given.dtype, given.shape) and (
        not _is_permuted(own) or given.permute(list(own.dim_order)).is_contiguous()
    )


def _holds(own: Any, dtype: torch.dtype, shape: Sequence[int]) -> bool:
    if not isinstance(own, schema.Tensor) or get_scalar_type(own.scalar_type) != dtype:
        return False
    if not own.shape_dynamism:
        return list(own.sizes) == list(shape)
    return len(own.sizes) == len(shape) and all(map(int.__le__, shape, own.sizes))


def _is_permuted(own: schema.Tensor) -> bool:
    return list(own.dim_order) != sorted(own.dim_order)


def _describe(dtype: torch.dtype, shape: Sequence[int]) -> str:
    return f"{str(dtype).removeprefix('torch.')} {list(shape)}"


def _of(own: Any) -> str:
    if not isinstance(own, schema.Tensor):
        return repr(next(iter(vars(own).values()), None))
    order = f" in dim order {list(own.dim_order)}" * _is_permuted(own)
    bound = " at most" * bool(own.shape_dynamism)
    return _describe(get_scalar_type(own.scalar_type), own.sizes) + bound + order


def _check_data(program: ProgramFile, prepared: Prepared, data_files: Sequence[Path]) -> None:
    entries: dict[str, Any] = {}
    for file in data_files:
        for key, entry in read_data(file).named_data.items():
            if key in entries:
                raise BadCase(f"{entries[key][0]} and {file} both hold {key}")
            entries[key] = file, entry.tensor_layout
    for key, own in program.external_tensors(list(prepared.methods)):
        if key not in entries:
            raise _lacking(prepared.program, data_files, key)
        file, layout = entries[key]
        if layout and (layout.scalar_type, list(layout.sizes)) != (own.scalar_type, own.sizes):
            theirs = _describe(get_scalar_type(layout.scalar_type), layout.sizes)
            raise BadCase(
                f"{file} does not fit {prepared.program}: {key} is {theirs}, and not {_of(own)}"
            )


def _lacking(path: Path, data_files: Sequence[Path], key: str) -> BadCase:
    if not data_files:
        return BadCase(f"{path} keeps weights in a data file, such as {key}. Name it with --ptd")
    return BadCase(f"{path} needs {key}, which is not in {' or '.join(map(str, data_files))}")


def _explain_refusal(
    path: Path, data_files: Sequence[Path], flow: Flow, backends: Sequence[str]
) -> None:
    for backend in backends:
        runtime = flow.executor
        if isinstance(runtime, PythonRuntime) and (
            why := replace(runtime, needs=backend).why_not()
        ):
            raise BadCase(f"{path} cannot run here: {why}\nName a flow that can run it, with -l.")
    held = {key for file in data_files for key in read_data(file).named_data}
    if absent := ProgramFile(path).keys_of_delegates() - held:
        raise _lacking(path, data_files, min(absent))


def _check_weights(file: Path, module: torch.nn.Module) -> None:
    """A pass may rewrite some weights under their own names, so all must differ."""
    data, weights, same = read_data(file), module.state_dict(), []
    for key, entry in data.named_data.items():
        weight, layout = weights.get(key), entry.tensor_layout
        if not layout or type(weight) is not torch.Tensor:
            continue
        if (get_scalar_type(layout.scalar_type), layout.sizes) == (weight.dtype, [*weight.shape]):
            own = weight.permute(list(layout.dim_order)).flatten().contiguous().view(torch.uint8)
            same.append(own.numpy().tobytes() == data.buffers[entry.buffer_index])
    if same and not any(same):
        raise BadCase(f"{file} holds other weights than the model's, under the same names")
