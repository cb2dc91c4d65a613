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
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Outcome, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import finished_data
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, lower
from etconform.harness.stages.program_file import ProgramFile, describe, describe_value, is_permuted
from etconform.harness.tracker import Tracker


def fitted(prepared: Prepared, tracker: Tracker) -> Prepared:
    """Also gives the result what the program delegates."""
    path, methods, result = prepared.program, list(prepared.methods), tracker.result
    with tracker.stage(Stage.BUILD):
        program = ProgramFile(path)
        for misfit in _misfits(program, prepared):
            raise BadCase(f"{path} does not fit this model: {misfit}")
        finished_data.check(program, prepared)
        kernels = program.kernels(methods)
        lower.count_serialized(program.methods[name] for name in methods).note_in(result)
    if any(kernel.startswith("quantized_decomposed::") for kernel in kernels):
        import executorch.kernels.quantized  # noqa: F401
    return replace(prepared, kernels=kernels)


@contextlib.contextmanager
def explaining(
    settings: Settings, model: Model, executor: Executor | None, tracker: Tracker
) -> Iterator[None]:
    """Around the run. These misfits are too unsure to refuse a program that works."""
    path, data_files, result = settings.pte, settings.ptd, tracker.result
    try:
        yield
    except Failure as failure:
        if path and failure.outcome == Outcome.PTE_LOAD_FAIL:
            with tracker.stage(Stage.BUILD):
                _check_backends(path, executor, result.partitions)
        raise
    if not path or not result.failing_sets:
        return
    with Tracker.aside().stage(Stage.BUILD):
        _check_fixed_sizes(path, model)
        for file in () if model.is_quantized else data_files:
            finished_data.check_weights(file, model.built.module)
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
            fits, theirs = _takes(own, given), describe(given.dtype, given.shape)
        else:
            # A number is fixed when the program is exported, unless sizes depend on it.
            fixed = list(vars(own).values()) if is_static else []
            fits = not isinstance(own, schema.Tensor) and all(
                str(value) == str(given) or value == given for value in fixed
            )
            theirs = repr(given)
        if not fits:
            ours = describe_value(own)
            yield f'input {n} of {plan.name} is {ours}, but "{call.name}" has {theirs}'
    for n, (own, wanted) in enumerate(zip(outputs, call.expected, strict=False)):
        if not isinstance(dtype := getattr(torch, wanted.dtype, None), torch.dtype):
            continue
        # numpy holds the two parts of a complex number along one more axis.
        shape = wanted.values.shape[: -1 if dtype.is_complex else None]
        if not _holds(own, dtype, shape):
            ours, theirs = describe_value(own), describe(dtype, shape)
            yield f"output {n} of {plan.name} is {ours}, but the model gives {theirs}"


def _takes(own: Any, given: torch.Tensor) -> bool:
    return _holds(own, given.dtype, given.shape) and (
        not is_permuted(own) or given.permute(list(own.dim_order)).is_contiguous()
    )


def _holds(own: Any, dtype: torch.dtype, shape: Sequence[int]) -> bool:
    if not isinstance(own, schema.Tensor) or get_scalar_type(own.scalar_type) != dtype:
        return False
    if not own.shape_dynamism:
        return list(own.sizes) == list(shape)
    return len(own.sizes) == len(shape) and all(map(int.__le__, shape, own.sizes))


def _check_backends(path: Path, executor: Executor | None, backends: Sequence[str]) -> None:
    for backend in backends:
        if executor and (why := executor.why_not_delegate(backend)):
            raise BadCase(f"{path} cannot run here: {why}\nName a flow that can run it, with -l.")


def _check_fixed_sizes(path: Path, model: Model) -> None:
    """A program does not say which of its sizes vary, but a reference with dynamic shapes does."""
    built = model.built
    if not any(built.dynamic_shapes(example) for example in built.examples.values()):
        return
    plans = ProgramFile(path).methods
    for name, method in (model.exported or export.export(built)).items():
        plan, signature = plans[name], method.program.graph_signature
        traced = {node.name: node.meta.get("val") for node in method.program.graph.nodes}
        for side, places, names in (
            ("input", plan.inputs, signature.user_inputs),
            ("output", plan.outputs, signature.user_outputs),
        ):
            # Inputs that it writes come before its own outputs.
            for place, key in zip(reversed(places), reversed(names), strict=False):
                own, shape = plan.values[place].val, getattr(traced.get(key), "shape", ())
                sizes = zip(shape, getattr(own, "sizes", ()), strict=False)
                if any(isinstance(wanted, int) and wanted != size for wanted, size in sizes):
                    raise BadCase(
                        f"{path} does not fit this model: {side} {places.index(place)} of {name} "
                        f"is {describe_value(own)}, but the model's is {list(shape)}"
                    )
