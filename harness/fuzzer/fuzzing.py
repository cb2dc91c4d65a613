"""Runs fresh cases for a time, as the work of a flow's process."""

import itertools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from etconform.harness.baselines.baseline import BEST_SNR, Entry, Finding
from etconform.harness.case import NamedCase
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.faults import catalogue
from etconform.harness.flow import Flow
from etconform.harness.reducer.search import Irreducible, Search
from etconform.harness.result import Blame, GateStatus, Outcome, Result
from etconform.harness.running import results
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send

_ROUND = 96
_SHRINK_SECONDS = 60
# In dB, between two runs of one case.
_FALL = 20


@dataclass(frozen=True)
class Campaign:
    """
    Attributes:
        named_case: Gives the case of each number.
        graph: The base name of the cases that have several operators.
        family: Gives the family whose signatures an ATen overload shares.
        known: What the baselines list.
    """

    named_case: Callable[[int], NamedCase]
    graph: str
    family: Callable[[str], str]
    known: Collection[Finding]
    seconds: float


def fuzz(campaign: Campaign, flow: Flow, settings: Settings, send: Send) -> None:
    """Sends each result with its standing, and None to show that work goes on."""
    deadline = time.monotonic() + campaign.seconds
    host.start(flow, settings, [campaign.named_case(number) for number in range(_ROUND)])
    for start in itertools.count(0, _ROUND):
        named_cases = [
            replace(campaign.named_case(number), retried_on=settings.cpus)
            for number in range(start, start + _ROUND)
        ]
        found = results.of(named_cases, flow, settings, lambda news: send(None))
        for done in sorted(found, key=lambda done: done.position):
            result = _judged(done.results[0], named_cases[done.position], campaign, flow, settings)
            if result.standing == GateStatus.AS_EXPECTED and _is_unsteady(done, flow):
                result.standing, result.faults, result.fault_notes = GateStatus.NEW_FAILURE, [], {}
                result.error += "\nIt was far less wrong on another run."
            send(result)
        if time.monotonic() > deadline:
            return


def _is_unsteady(done: results.Done, flow: Flow) -> bool:
    """A new fault may strike a case that has a known one, and a fresh case has no baseline."""
    [result], snrs = done.results, [attempt.facts.failing_snrs for attempt in done.attempts]
    if any(fault.varies and fault.name in result.faults for fault in catalogue.faults(flow.faults)):
        return False
    for name in result.failing_sets:
        each = [min(max(found.get(name, BEST_SNR), 0), BEST_SNR) for found in snrs if found]
        if each and max(each) - min(each) > _FALL:
            return True
    return False


def _judged(
    result: Result, named_case: NamedCase, campaign: Campaign, flow: Flow, settings: Settings
) -> Result:
    is_wrong = result.result == Outcome.OUTPUT_MISMATCH_FAIL
    if is_wrong and result.unexplained and result.base_name == campaign.graph:
        operators = driver.drive(_culprits(result, named_case, flow, settings), settings)
        families = " then ".join(map(campaign.family, operators)) or "graph"
        result.signature = f"{result.kind_of_failure[2]} from {families}"
    # Under the guard, the backend's failures in a baseline should be gone.
    is_listed = Entry.of(result, False).finding in campaign.known and not (
        flow.keep_out and result.blame == Blame.BACKEND
    )
    # One that passes alone is not the fault that is listed, whatever it looks like.
    is_new = result.unexplained and (not is_listed or bool(result.company or result.flaky))
    result.standing = GateStatus.NEW_FAILURE if is_new else GateStatus.AS_EXPECTED
    if result.broken:
        result.standing = GateStatus.BROKEN
    return result


def _culprits(
    result: Result, named_case: NamedCase, flow: Flow, settings: Settings
) -> Diagnosis[list[str]]:
    """A wrong output does not say where it came from, so the graph is cut down first."""
    search = Search(result, flow, settings, _SHRINK_SECONDS)
    try:
        best = yield from search.start(named_case)
    except Irreducible:
        return []
    best = yield from search.shrink(best, tensors=False)
    return [step.target.__name__ for step in best.editable.steps]
