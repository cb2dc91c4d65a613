"""Says whether a fuzzed case's failure is new, and what to call it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from etconform.harness.baselines.baseline import BEST_SNR, Entry
from etconform.harness.case import NamedCase
from etconform.harness.checks import verdict
from etconform.harness.diagnose import failures
from etconform.harness.diagnose.driver import Diagnosis, Run
from etconform.harness.evidence import Attempt
from etconform.harness.faults import catalogue
from etconform.harness.faults.guard import guarded
from etconform.harness.flow import Flow
from etconform.harness.fuzzer import corpus, shrinking, source
from etconform.harness.fuzzer.messages import Tried
from etconform.harness.fuzzer.model import Model
from etconform.harness.result import Blame, GateStatus, Outcome, Result
from etconform.harness.settings import Settings

# In dB, between two runs of one case.
_FALL = 20


class Judge:
    """`known` has the baselines' headings, and `family` gives the name that overloads share."""

    def __init__(
        self,
        known: Collection[str],
        family: Callable[[str], str],
        flow: Flow,
        settings: Settings,
    ) -> None:
        self._known, self._family, self._flow, self._settings = known, family, flow, settings
        self._reported = set[tuple[object, ...]]()

    def of_sample(self, result: Result, attempts: Sequence[Attempt]) -> Tried:
        return Tried(self._placed(self._if_steady(result, attempts), attempts))

    def of_model(self, entry: corpus.Entry, case: NamedCase) -> Diagnosis[Tried]:
        """Runs the entry's `case`."""
        flow, model = self._flow, entry.model
        # A flow's own `lower` may use no partitioner, and the guard would then fail it.
        can_guard = bool(flow.partitioners) and not (flow.lower or flow.keep_out)
        if is_guarded := entry.needs_guard and can_guard:
            flow = guarded(flow)
        [attempts] = yield [Run(case, flow, self._settings)]
        result = verdict.on_each(attempts)[0]
        if result.kind_of_failure in self._reported and not result.broken:
            # It only adds to a finding's count. With no size, it is never that finding's example.
            result.standing, result.elements = GateStatus.NEW_FAILURE, None
            return Tried(result)
        result, attempts = yield from self._diagnosed(case, flow, attempts)
        is_steady = not (result.flaky or self._is_unsteady(result, attempts))
        is_named = not _is_nameless(result)
        if result.unexplained and not is_named and is_steady:
            model, result = yield from self._cut_down(model, result, flow)
        result = self._placed(result, attempts)
        if result.standing == GateStatus.NEW_FAILURE and is_named:
            self._reported.add(result.kind_of_failure)
        return Tried(result, source.render(model), is_guarded, not model.methods[1:])

    def _diagnosed(
        self, case: NamedCase, flow: Flow, attempts: Sequence[Attempt]
    ) -> Diagnosis[tuple[Result, list[Attempt]]]:
        settings = self._settings
        case = replace(case, retried_on=settings.cpus)
        attempts = [*attempts, *(yield from failures.retried(case, flow, settings, attempts))]
        results = yield from failures.diagnosed(case, flow, settings, attempts)
        return self._if_steady(results[0], attempts), attempts

    def _cut_down(
        self, model: Model, result: Result, flow: Flow
    ) -> Diagnosis[tuple[Model, Result]]:
        smaller, attempts = yield from shrinking.shrunk(model, result, flow, self._settings)
        if attempts:
            case = source.named_case(smaller)
            [again] = yield from failures.diagnosed(case, flow, self._settings, attempts)
            # Cutting may have led to a known fault, which does not explain the first.
            if again.unexplained:
                model, result = smaller, again
        families = " then ".join(map(self._family, shrinking.operators(model)))
        result.signature = f"{result.kind_of_failure[2]} from {families}"
        return model, result

    def _placed(self, result: Result, attempts: Sequence[Attempt]) -> Result:
        # Under the guard, the backend's failures in a baseline should be gone.
        is_listed = str(Entry.of(result, False).finding) in self._known and not (
            self._flow.keep_out and result.blame == Blame.BACKEND
        )
        # One that passes alone is not the fault that is listed, whatever it looks like.
        is_odd = bool(result.company or result.flaky) or self._is_unsteady(result, attempts)
        is_new = result.unexplained and (not is_listed or is_odd)
        result.standing = GateStatus.NEW_FAILURE if is_new else GateStatus.AS_EXPECTED
        if result.broken:
            result.standing = GateStatus.BROKEN
        return result

    def _if_steady(self, result: Result, attempts: Sequence[Attempt]) -> Result:
        """A new fault may strike a case that has a known one, and a fresh case has no baseline."""
        if self._is_unsteady(result, attempts):
            result.faults, result.fault_notes = [], {}
            result.error += "\nIt was far less wrong on another run."
        return result

    def _is_unsteady(self, result: Result, attempts: Sequence[Attempt]) -> bool:
        if any(f.varies and f.name in result.faults for f in catalogue.faults(self._flow.faults)):
            return False
        snrs = [attempt.facts.failing_snrs for attempt in attempts]
        for name in result.failing_sets:
            each = [min(max(found.get(name, BEST_SNR), 0), BEST_SNR) for found in snrs if found]
            if each and max(each) - min(each) > _FALL:
                return True
        return False


def _is_nameless(result: Result) -> bool:
    """A wrong output does not say where it came from, and nor does a crash with no last words."""
    is_silent = result.result == Outcome.CRASH and result.signature.endswith(str(result.signal))
    return is_silent or result.result == Outcome.OUTPUT_MISMATCH_FAIL
