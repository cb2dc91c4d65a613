"""Finds whose fault a failure is, by experiments on the layers beneath the backend.

It changes no outcome.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import DEATHS, LOWERING, Failure
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.result import Blame, Check, Outcome, Result, Stage
from etconform.harness.settings import Settings

_OF_A_PROGRAM = (Stage.LOAD, Stage.RUN, Stage.COMPARE)
_OF_RERUNS = (Check.MEMORY, Check.REPEATS, Check.LOADS, Check.NOISE, Check.SOAK)
# An experiment does not make these.
_UNASKED = (Check.LIMITS, Check.TIMING, Check.QUALITY, Check.PROFILE)
_ANEW = "The model passes when it is lowered anew, so the fault came in as the program was made."


def place(
    case: NamedCase, flow: Flow, settings: Settings, alike: Sequence[Result]
) -> Diagnosis[None]:
    """Improves on the first guess, for failures that are alike."""
    failure = alike[0]
    if not _may_lie_deeper(failure):
        return
    settings = replace(settings.for_experiments(), segments=False).on([failure.cpu])
    if failure.check not in _OF_RERUNS:
        settings = replace(settings, threads=(), memory_check=False, soak=False)
    blaming = _Blaming(replace(case.for_experiments(), whole_model=False), flow, settings, failure)
    try:
        found = yield from blaming.lowering() if failure.stage in LOWERING else blaming.running()
    except Failure as other:
        found = None
        for one in alike:
            one.log += (
                f"\nThe blame is a first guess: an experiment failed in {other.stage}: {other}"
            )
    for one in alike:
        one.blame = found or one.blame


def place_for_program(
    case: NamedCase, flow: Flow, settings: Settings, alike: Sequence[Result]
) -> Diagnosis[None]:
    """A finished program's wrong output is its maker's, if the model is right when lowered anew."""
    failure = alike[0]
    can_lower = flow.delegates == bool(failure.partitions) and not (flow.export or case.checks)
    is_wrong = failure.result == Outcome.OUTPUT_MISMATCH_FAIL and failure.check == Check.OUTPUTS
    if not (can_lower and is_wrong and failure.blame != Blame.PIPELINE):
        return
    anew = replace(case.for_experiments(), given=replace(case.given, pte=None, ptd=()))
    settings = replace(settings.for_experiments(), segments=False, soak=False).on([failure.cpu])
    again = yield from driver.result(anew, flow, settings)
    if all(again.all_sets.get(name, "").startswith("SUCCESS") for name in failure.failing_sets):
        for one in alike:
            one.blame = Blame.PIPELINE
            one.error = f"{_ANEW}\n{one.error}"


def is_users(flow: Flow) -> bool:
    """The `lower` of a registered or built-in flow is its vendor's, and part of the backend."""
    function = flow.lower
    while isinstance(function, functools.partial):
        function = function.func
    built_in = str(getattr(function, "__module__", "")).startswith("etconform.backends.")
    return bool(flow.export or (flow.lower and not (flow.backend or built_in)))


def _may_lie_deeper(result: Result) -> bool:
    is_of_a_copy = result.stage == Stage.SEGMENTS
    if not result.result.failed or is_of_a_copy or result.check in _UNASKED:
        return False
    return result.blame == Blame.BACKEND or bool(
        result.blame == Blame.PORTABLE and result.failing_sets
    )


@dataclass(frozen=True)
class _Blaming:
    """Each method gives a better answer than the first guess, if it finds one."""

    case: NamedCase
    flow: Flow
    settings: Settings
    failure: Result

    def lowering(self) -> Diagnosis[Blame | None]:
        from etconform.harness.diagnose import own_faults

        failure = self.failure
        bare = replace(self.flow.without_delegates(), serialize=None, executor=None)
        again = yield from self._again(bare)
        dies_too = again.result in DEATHS and again.stage in LOWERING
        if again.result == failure.result and (dies_too or again.signature == failure.signature):
            return Blame.EXPORT
        if failure.result == Outcome.LOWER_FAIL and is_users(self.flow):
            outside = yield from self._look(own_faults.raises_outside_the_backend)
            return Blame.PIPELINE if outside else None
        return None

    def running(self) -> Diagnosis[Blame | None]:
        from etconform.harness.diagnose import graphs, own_faults

        flow, failure = self.flow, self.failure
        if failure.check in _OF_RERUNS:
            return (yield from self._if_alike_with_no_delegate())
        seen = yield from self._look(graphs.examine, failure, is_users(flow))
        if seen is None or seen.blame:
            return seen.blame if seen else None
        if seen.has_own_serializing:
            plainly = yield from self._again(replace(flow, serialize=own_faults.serialize_plainly))
            if plainly.result.passed:
                return Blame.PIPELINE
        if not failure.partitions:
            # A flow's own lowering can spoil a graph of which it delegates nothing.
            if is_users(flow) or not flow.lower:
                return None
            again = yield from self._again(flow.without_delegates())
            return Blame.BACKEND if again.result.passed else None
        # State is the runtime's to keep, though no operator of the graph shows it.
        if seen.writes_buffers and (yield from self._loses_state()):
            return Blame.PORTABLE
        if (failure.undelegated_ops or seen.has_buffers) and (yield from self._leftovers_fail()):
            return Blame.PORTABLE
        # Exporting the leftovers anew can settle an ambiguous layout, and so hide a refusal.
        if failure.undelegated_ops and failure.result == Outcome.PTE_RUN_FAIL:
            return (yield from self._if_alike_with_no_delegate())
        return None

    def _if_alike_with_no_delegate(self) -> Diagnosis[Blame | None]:
        again = yield from self._with_no_delegate()
        return Blame.PORTABLE if again.kind_of_failure == self.failure.kind_of_failure else None

    def _with_no_delegate(self) -> Diagnosis[Result]:
        return self._again(replace(self.flow.without_delegates(), executor=NO_DELEGATE.executor))

    def _loses_state(self) -> Diagnosis[bool]:
        """Whether it is just as wrong with no delegate."""
        again = yield from self._with_no_delegate()
        alike = [
            math.isclose(a.error_max or 0.0, b.error_max or 0.0, rel_tol=0.2)
            for a, b in zip(again.outputs, self.failure.outputs, strict=False)
            if (b.budget_used or 0.0) > 1
        ]
        covers = again.failing_sets.keys() >= self.failure.failing_sets.keys()
        return covers and bool(alike) and all(alike)

    def _leftovers_fail(self) -> Diagnosis[bool]:
        from etconform.harness.diagnose import graphs

        failure, flow = self.failure, self.flow
        build = functools.partial(graphs.leftovers, self.case, flow, self.settings, failure)
        # Building it lowers the case, so a spawned worker needs the backend.
        bare = replace(NO_DELEGATE, prepare=flow.prepare, shortcuts=flow.shortcuts)
        again = yield from driver.result(NamedCase(self.case.base_name, build), bare, self.settings)
        # A set that fails only with the delegates in place is their fault after all.
        right = any(again.all_sets.get(n, "").startswith("SUCCESS") for n in failure.failing_sets)
        return again.result == failure.result and again.stage in _OF_A_PROGRAM and not right

    def _again(self, flow: Flow) -> Diagnosis[Result]:
        return driver.result(self.case, flow, self.settings)

    def _look(self, examine: Callable[..., Any], *more: Any) -> Diagnosis[Any]:
        work = functools.partial(examine, self.case, self.flow, self.settings, *more)
        found = yield from driver.value(Call(work, self.flow, self.settings))
        if isinstance(found, Failure):
            raise found
        return found
