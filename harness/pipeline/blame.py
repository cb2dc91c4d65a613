"""Finds whose fault a failure is, by asking the layers beneath the backend. It softens none."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.pipeline.stepwise import Pipeline
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.stages import lower, reference
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.stages.export import Exported
from etconform.harness.stages.lowered_graph import LoweredGraph
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Output
from etconform.harness.workers.crash_report import LOWERING

_DEATHS = (Outcome.CRASH, Outcome.TIMEOUT)


def worth_asking(result: Result, settings: Settings) -> bool:
    if settings.pte or not settings.blame or not result.result.failed or result.figure:
        return False
    return result.blame == Blame.BACKEND or (
        result.blame == Blame.PORTABLE and bool(result.failing_sets)
    )


def ask(
    named_case: NamedCase,
    flow: Flow,
    settings: Settings,
    result: Result,
    say: Callable[[Blame], None],
) -> None:
    """Calls `say` with a better answer than the first guess, if it finds one."""
    assert result.blame
    guess, flow = result.blame, flow.for_case(named_case.id)

    def repeats(attempt: Pipeline, suspect: Blame, stages: tuple[Stage, ...]) -> Result | None:
        # A layer that kills this process cannot be named afterwards, so it is named before.
        if result.result in _DEATHS:
            attempt.progress = lambda so_far, _: say(suspect if so_far.stage in stages else guess)
        again = attempt.run()
        say(guess)
        return again if again.result == result.result else None

    if result.stage in LOWERING:
        bare = dataclasses.replace(flow.without_delegates(), serialize=None, executor=None)
        again = repeats(Pipeline(named_case, bare, settings), Blame.EXPORT, LOWERING)
        if again and again.signature == result.signature:
            say(Blame.EXPORT)
        return
    pipeline = Pipeline(named_case, flow, settings)
    built = pipeline.build()
    pipeline.reference(built)
    exported = pipeline.quantize(built, pipeline.export(built))
    if result.result not in _DEATHS and _graph_is_wrong(pipeline, built, exported, result):
        say(Blame.QUANTIZER if flow.quantizes else Blame.EXPORT)
    elif flow.lower and not result.partitions:
        # A flow's own lowering can spoil a graph of which it delegates nothing.
        if Pipeline(named_case, flow.without_delegates(), settings).run().result.passed:
            say(Blame.BACKEND)
    elif result.partitions and (result.undelegated_ops or list(built.module.buffers())):
        # State is the runtime's to keep, though no operator of the graph shows it.
        calls = _like_the_first_failure(built, result)
        case = _leftovers(lower.graphs(pipeline.lower(exported))[calls[0].method], calls)
        attempt = Pipeline(NamedCase(named_case.base_name, lambda: case), NO_DELEGATE, settings)
        if again := repeats(attempt, Blame.PORTABLE, (Stage.LOAD, Stage.RUN)):
            # A set that fails only with the delegates in place is their fault after all.
            outcomes = zip(calls, again.input_sets.values(), strict=True)
            if not any(c.name in result.failing_sets and o == "SUCCESS" for c, o in outcomes):
                say(Blame.PORTABLE)


def _graph_is_wrong(
    pipeline: Pipeline, built: BuiltCase, exported: dict[str, Exported], result: Result
) -> bool:
    """Whether the exported graph, run in eager, fails every input set that the program failed."""
    if not result.failing_sets:
        return False
    modules = {name: method.program.module() for name, method in exported.items()}
    with reference.restoring(b for module in modules.values() for b in module.buffers()):
        for input_set in built.input_sets:
            try:
                call = exported[input_set.method].in_layout(input_set)
                [got] = reference.expectations(modules, [call], None).values()
            except Exception:
                continue
            outputs = [Output(output.dtype, output.values) for output in got]
            right = not compare(outputs, pipeline.expected[input_set.name]).mismatches
            if right and input_set.name in result.failing_sets:
                return False
    return True


def _like_the_first_failure(built: BuiltCase, result: Result) -> list[InputSet]:
    """The input sets that one program with static shapes can take."""

    def form(input_set: InputSet) -> object:
        return input_set.method, [getattr(leaf, "shape", leaf) for leaf in input_set.leaves()]

    ran = [input_set for input_set in built.input_sets if input_set.name in result.input_sets]
    first = next((s for s in ran if s.name in result.failing_sets), ran[0])
    return [input_set for input_set in ran if form(input_set) == form(first)]


class _Leftovers(torch.nn.Module):
    """A lowered graph with no delegates: what they give is an input, what they take an output."""

    def __init__(self, graph: LoweredGraph) -> None:
        super().__init__()
        self.lowered = graph

    def forward(self, inputs: list[Any], from_delegates: list[list[Any]]) -> list[Any]:
        given = iter(from_delegates)
        taken: list[Any] = []

        def stand_in(_: Any, operands: Sequence[Any]) -> list[Any]:
            taken.extend(o.clone() for o in operands if isinstance(o, torch.Tensor))
            return next(given)

        return self.lowered.run(inputs, stand_in) + taken


def _leftovers(program: torch.export.ExportedProgram, calls: list[InputSet]) -> Case:
    """Only the operators that were left to the portable kernels, fed with right values."""
    graph = LoweredGraph(program)

    def inputs_for(call: InputSet) -> tuple[list[Any], list[list[Any]]]:
        from_delegates = []

        def in_eager(lowered: Any, operands: Sequence[Any]) -> list[Any]:
            outputs = torch.ops.higher_order.executorch_call_delegate(lowered, *operands)
            from_delegates.append([output.clone() for output in outputs])
            return list(outputs)

        with torch.no_grad():
            graph.run(call.copy().leaves(), in_eager)
        return call.leaves(), from_delegates

    first, *more = map(inputs_for, calls)
    return Case(_Leftovers(LoweredGraph(program)), first, more_inputs=more)
