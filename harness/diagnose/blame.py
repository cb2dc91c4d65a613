"""Finds whose fault a failure is, by asking the layers beneath the backend. It softens none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from etconform.harness.case import Case, NamedCase
from etconform.harness.checks import reruns
from etconform.harness.diagnose import own_faults
from etconform.harness.errors import InternalError
from etconform.harness.failure import LOWERING, Failure
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.pipeline.path import run_case
from etconform.harness.processors.placing import placed
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, reference
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.stages.lowered_graph import LoweredGraph
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Output

_DEATHS = (Outcome.CRASH, Outcome.TIMEOUT)
_RUNNING = (Stage.LOAD, Stage.RUN)

# Takes a better answer than the last, or the reason that there is none.
Say = Callable[[Blame | str], None]


def ask(case: NamedCase, flow: Flow, settings: Settings, result: Result, say: Say) -> None:
    questions = _Questions(replace(case, whole_model=False), flow, settings, result, say)
    try:
        if (
            answer := questions.of_lowering()
            if result.stage in LOWERING
            else questions.of_running()
        ):
            say(answer)
    except Failure as failure:
        say(f"asking failed in {failure.stage}: {failure}")


class _Questions:
    """Each is a case made from the one that failed, which goes down the same path."""

    def __init__(
        self, case: NamedCase, flow: Flow, settings: Settings, result: Result, say: Say
    ) -> None:
        self._case, self._flow, self._result, self._say = case, flow.for_case(case.id), result, say
        self._settings = replace(settings.for_trials(), segments=False, cpus=(result.cpu,))
        if not reruns.is_finding(result):
            self._settings = replace(self._settings, repeat=False, memory_check=False)

    def of_lowering(self) -> Blame | None:
        bare = replace(self._flow.without_delegates(), serialize=None, executor=None)
        again = self._again(self._case, bare, Blame.EXPORT, LOWERING)
        alike = (again.result, again.signature) == (self._result.result, self._result.signature)
        if alike:
            return Blame.EXPORT
        if self._result.result == Outcome.LOWER_FAIL and own_faults.is_users(self._flow):
            outside = own_faults.raises_outside_the_backend(self._answered(), self._flow)
            return Blame.PIPELINE if outside else None
        return None

    def _answered(self) -> Model:
        built = prepare.built(self._case, self._flow, self._settings, Tracker.aside())
        return prepare.answered(built, self._flow, Tracker.aside())

    def of_running(self) -> Blame | None:
        flow, result = self._flow, self._result
        if reruns.is_finding(result):
            alike = self._bare().kind_of_failure == result.kind_of_failure
            return Blame.PORTABLE if alike else None
        model = prepare.graphed(self._answered(), flow, Tracker.aside())
        if not model.exported:
            return None
        # A graph that is itself the reference is right, though a pass has since edited its weights.
        is_reference = model.edge and model.is_quantized
        if result.result not in _DEATHS and not is_reference and _graph_is_wrong(model, result):
            if model.edge:
                return Blame.PIPELINE
            return Blame.QUANTIZER if flow.quantizes else Blame.EXPORT
        if own_faults.is_users(flow):
            if (
                answer := own_faults.of_running(model, placed(flow, result.cpu), result)
            ) or not result.partitions:
                return answer
        elif not result.partitions:
            # A flow's own lowering can spoil a graph of which it delegates nothing.
            passes = flow.lower and self._again(self._case, flow.without_delegates()).result.passed
            return Blame.BACKEND if passes else None
        # State is the runtime's to keep, though no operator of the graph shows it.
        signatures = (method.program.graph_signature for method in model.exported.values())
        has_buffers = any(signature.buffers for signature in signatures)
        if has_buffers and self._loses_state(model):
            return Blame.PORTABLE
        if (result.undelegated_ops or has_buffers) and self._leftovers_fail(model):
            return Blame.PORTABLE
        # Exporting the leftovers anew can settle an ambiguous layout, and so hide a refusal.
        if result.undelegated_ops and result.result == Outcome.PTE_RUN_FAIL:
            return (
                Blame.PORTABLE if self._bare().kind_of_failure == result.kind_of_failure else None
            )
        return None

    def _bare(self) -> Result:
        """With no delegate."""
        flow = replace(self._flow.without_delegates(), executor=NO_DELEGATE.executor)
        return self._again(self._case, flow)

    def _loses_state(self, model: Model) -> bool:
        """Whether a model that writes its buffers is just as wrong with no delegate."""
        if self._result.result != Outcome.OUTPUT_MISMATCH_FAIL or not _writes_buffers(model):
            return False
        again = self._bare()
        alike = [
            math.isclose(a.error_max or 0.0, b.error_max or 0.0, rel_tol=0.2)
            for a, b in zip(again.outputs, self._result.outputs, strict=False)
            if (b.budget_used or 0.0) > 1
        ]
        covers = again.failing_sets.keys() >= self._result.failing_sets.keys()
        return covers and bool(alike) and all(alike)

    def _leftovers_fail(self, model: Model) -> bool:
        calls = _like_the_first_failure(model.built, self._result)
        program = lower.graphs(prepare.edge_of(model, self._flow, Tracker.aside()))[calls[0].method]
        with Tracker.aside().stage(Stage.LOWER):
            case = _leftovers(program, calls)
        named = NamedCase(self._case.base_name, lambda: case)
        again = self._again(named, NO_DELEGATE, Blame.PORTABLE, _RUNNING)
        # A set that fails only with the delegates in place is their fault after all.
        outcomes = zip(calls, again.input_sets.values(), strict=True)
        return again.result == self._result.result and not any(
            call.name in self._result.failing_sets and o == "SUCCESS" for call, o in outcomes
        )

    def _again(
        self,
        case: NamedCase,
        flow: Flow,
        suspect: Blame | None = None,
        stages: Sequence[Stage] = (),
    ) -> Result:
        guess = self._result.blame
        assert guess

        def progress(so_far: Result, _: str | None) -> None:
            # A layer that kills this process cannot be named afterwards, so it is named before.
            if suspect and self._result.result in _DEATHS:
                self._say(suspect if so_far.stage in stages else guess)

        again = run_case(case, flow, self._settings, progress)
        self._say(guess)
        if again.internal_error:
            raise InternalError(again.internal_error)
        return again


def _graph_is_wrong(model: Model, result: Result) -> bool:
    """Whether the exported graph, run in eager, fails every input set that the program failed."""
    if not result.failing_sets:
        return False
    with Tracker.aside().stage(Stage.EXPORT):
        modules = {name: method.program.module() for name, method in model.exported.items()}
    with reference.restoring(b for module in modules.values() for b in module.buffers()):
        for input_set in model.built.input_sets:
            try:
                call = model.exported[input_set.method].in_layout(input_set)
                [got] = reference.expectations(modules, [call], None).values()
            except Exception:
                continue
            outputs = [Output(output.dtype, output.values) for output in got]
            right = not compare(outputs, model.expected[input_set.name]).mismatches
            if right and input_set.name in result.failing_sets:
                return False
    return True


def _writes_buffers(model: Model) -> bool:
    programs = (method.program.run_decompositions({}) for method in model.exported.values())
    with Tracker.aside().stage(Stage.EXPORT):
        return any(program.graph_signature.buffers_to_mutate for program in programs)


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
