"""A program that the user built, held to the case. A misfit is never the backend's fault."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type

from etconform.harness.case import Given
from etconform.harness.cost import planned_memory
from etconform.harness.errors import BadCase
from etconform.harness.executor import Executor
from etconform.harness.explore.calls import Bounds
from etconform.harness.explore.dimensions import Dimensions
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import (
    exploring,
    finished_data,
    prepare,
    quantized_program,
    users_model,
)
from etconform.harness.sources.made import Made
from etconform.harness.sources.prepare import Model
from etconform.harness.sources.twin import Twin
from etconform.harness.stages import export, lower
from etconform.harness.stages.build import Origin
from etconform.harness.stages.program_file import ProgramFile, describe, describe_value, is_permuted
from etconform.harness.tracker import Tracker


def made(
    given: Given, model: Model, flow: Flow, settings: Settings, folder: Path, tracker: Tracker
) -> Made:
    """Also gives the facts what the program delegates."""
    path, built = given.pte, model.built
    assert path
    prepare.note_program(tracker.facts, path)
    with tracker.stage(Stage.BUILD):
        program = ProgramFile(path)
        is_dynamic = any(built.dynamic_shapes(example) for example in built.examples.values())
    if not (model.exported or model.edge) and (is_dynamic or built.explore_seed is not None):
        model = replace(model, exported=exploring.graphs_of(built, tracker))
        model = exploring.explored(model, flow, tracker, bounds=program.input_shapes())
    if any("choose_qparams" in kernel for kernel in program.kernels(list(program.methods))):
        model = prepare.as_delegated(model, None)
    methods, requirements = list(built.examples), model.requirements(flow, prebuilt=True)
    prepared = Prepared(path, methods, (), model.calls, requirements, data_files=given.ptd)
    with tracker.stage(Stage.BUILD):
        for misfit in _misfits(program, prepared, model):
            raise BadCase(f"{path} does not fit this model: {misfit}")
        finished_data.check(program, prepared)
        prepared = replace(prepared, kernels=program.kernels(methods))
        lower.count_serialized(program.methods[name] for name in methods).note_in(tracker.facts)
    if stats := tracker.facts.model:
        stats.planned_memory_bytes = planned_memory.total(program.methods.values())
        stats.data_bytes = sum(file.stat().st_size for file in given.ptd)
    if any(kernel.startswith("quantized_decomposed::") for kernel in prepared.kernels):
        import executorch.kernels.quantized  # noqa: F401
    twin = Twin(prepared, model, flow, settings, folder, bool(tracker.facts.partitions))
    checks = {Check.SIGNATURE: _check_signature}
    return Made(prepared, twin.network, model, checks, partial(_another_model, twin))


def bounds(given: Given, tracker: Tracker) -> Bounds:
    assert given.pte
    with tracker.stage(Stage.BUILD):
        return ProgramFile(given.pte).input_shapes()


def _another_model(twin: Twin, subject: Any) -> Sequence[Failure]:
    if not (reason := twin.evidence_against(subject.runtime, subject.tracker)):
        return ()
    message = f"{subject.prepared.program} is not this model's program: {reason}"
    return [replace(subject.attempt.mismatch("another model", message), blame=Blame.PIPELINE)]


def _check_signature(subject: Any) -> Sequence[Failure]:
    """The misfits that are sought after a failure are too unsure to refuse a program that works."""
    attempt, model, path = subject.attempt, subject.made.model, subject.prepared.program
    # Such a case has read the program, and knows how it is quantized.
    is_read = Check.REFERENCE in subject.made.checks
    # A case with its own check of segments asks for the twin's word only if that is left open.
    is_open = not (attempt.failures or Check.SEGMENTS in subject.made.checks)
    if is_open and (found := subject.made.another_model(subject)):
        return found
    with Tracker.aside().stage(Stage.BUILD):
        if any(failure.outcome == Outcome.PTE_LOAD_FAIL for failure in attempt.failures):
            _check_backends(path, subject.executor, attempt.facts.partitions)
        elif any(failure.input_set for failure in attempt.failures):
            _check_fixed_sizes(path, model)
            if is_read:
                return ()
            for file in () if model.is_quantized else subject.prepared.data_files:
                finished_data.check_weights(file, model.built.module)
            if failure := quantized_program.without_verdict(subject):
                return [failure]
            attempt.notes.append(f"{path} {_suspicion(subject.prepared, model)}")
    return ()


def _suspicion(prepared: Prepared, model: Model) -> str:
    """A delegate may keep state out of sight, so this alone fails no program."""
    writes = any(k.partition(".")[0].endswith("_") or "cache" in k for k in prepared.kernels)
    if not writes and users_model.writes_buffers(model.built):
        return "has no kernel that writes a buffer, and the model keeps state in one."
    return "may be another model's program, or be quantized otherwise than the reference."


def _misfits(program: ProgramFile, prepared: Prepared, model: Model) -> Iterator[str]:
    for method in prepared.methods:
        if method not in program.methods:
            yield f"it has no method {method}, only {', '.join(program.methods) or 'none'}"
    for call, input_set in zip(prepared.calls, model.built.input_sets, strict=True):
        if input_set.origin != Origin.EXPLORED:
            yield from _misfits_of_call(program.methods[call.method], call)
    for name, graph in model.exported.items():
        yield from _lost_sizes(program.methods[name], Dimensions(graph))


def _lost_sizes(plan: schema.ExecutionPlan, dimensions: Dimensions) -> Iterator[str]:
    """Those that the model declares, and the program does not take."""
    greatest = dimensions.at({one.symbol: one.planned for one in dimensions.free})
    for n, (place, sizes) in enumerate(zip(plan.inputs, dimensions.sizes, strict=True)):
        if isinstance(declared := plan.values[place].val, schema.Tensor):
            for axis, (size, most) in enumerate(zip(sizes, greatest[n], strict=True)):
                theirs = f"input {n} of {plan.name} is {describe_value(declared)}"
                if size.free_symbols and not declared.shape_dynamism:
                    yield f"{theirs}, and the model's dimension {axis} is dynamic"
                elif size.free_symbols and declared.sizes[axis] < most:
                    yield f"{theirs}, and the model's dimension {axis} goes up to {most}"


def _misfits_of_call(plan: schema.ExecutionPlan, call: PreparedCall) -> Iterator[str]:
    inputs, outputs = ([plan.values[i].val for i in side] for side in (plan.inputs, plan.outputs))
    if len(inputs) != len(call.inputs):
        yield f"the number of inputs of {plan.name} is {len(inputs)}, and not {len(call.inputs)}"
    if len(outputs) != len(call.expected):
        count = len(call.expected)
        yield f"the number of outputs of {plan.name} is {len(outputs)}, and not {count}"
    is_static = not any(getattr(declared, "shape_dynamism", 0) for declared in inputs)
    for n, (declared, given) in enumerate(zip(inputs, call.inputs, strict=True)):
        if torch.is_tensor(given):
            fits, theirs = _takes(declared, given), describe(given.dtype, given.shape)
        else:
            # A number is fixed when the program is exported, unless sizes depend on it.
            fixed = list(vars(declared).values()) if is_static else []
            fits = not isinstance(declared, schema.Tensor) and all(
                str(value) == str(given) or value == given for value in fixed
            )
            theirs = repr(given)
        if not fits:
            ours = describe_value(declared)
            yield f'input {n} of {plan.name} is {ours}, but "{call.name}" has {theirs}'
    for n, (declared, wanted) in enumerate(zip(outputs, call.expected, strict=False)):
        if not isinstance(dtype := getattr(torch, wanted.dtype, None), torch.dtype):
            continue
        # numpy holds the two parts of a complex number along one more axis.
        shape = wanted.values.shape[: -1 if dtype.is_complex else None]
        if not _holds(declared, dtype, shape):
            ours, theirs = describe_value(declared), describe(dtype, shape)
            yield f"output {n} of {plan.name} is {ours}, but the model gives {theirs}"


def _takes(declared: Any, given: torch.Tensor) -> bool:
    return _holds(declared, given.dtype, given.shape) and (
        not is_permuted(declared) or given.permute(list(declared.dim_order)).is_contiguous()
    )


def _holds(declared: Any, dtype: torch.dtype, shape: Sequence[int]) -> bool:
    if not isinstance(declared, schema.Tensor) or get_scalar_type(declared.scalar_type) != dtype:
        return False
    if not declared.shape_dynamism:
        return list(declared.sizes) == list(shape)
    return len(declared.sizes) == len(shape) and all(map(int.__le__, shape, declared.sizes))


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
                declared, shape = plan.values[place].val, getattr(traced.get(key), "shape", ())
                sizes = zip(shape, getattr(declared, "sizes", ()), strict=False)
                if any(isinstance(wanted, int) and wanted != size for wanted, size in sizes):
                    raise BadCase(
                        f"{path} does not fit this model: {side} {places.index(place)} of {name} "
                        f"is {describe_value(declared)}, but the model's is {list(shape)}"
                    )
