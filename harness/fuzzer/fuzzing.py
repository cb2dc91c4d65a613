"""Runs fresh cases for a time, as the work of a flow's process."""

import itertools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from etconform.harness.baselines.baseline import Entry, Finding
from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.reducer.search import Irreducible, Search
from etconform.harness.result import Blame, GateStatus, Outcome, Result
from etconform.harness.scheduling import host, scheduler
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send

_BATCH = 96
_SHRINK_SECONDS = 60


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
    host.start(flow, settings, [campaign.named_case(number) for number in range(_BATCH)])
    for start in itertools.count(0, _BATCH):
        named_cases = [campaign.named_case(number) for number in range(start, start + _BATCH)]
        found = scheduler.results(named_cases, flow, settings, lambda: send(None))
        for index, result in sorted(found):
            send(_judged(result, named_cases[index], campaign, flow, settings))
        if time.monotonic() > deadline:
            return


def _judged(
    result: Result, named_case: NamedCase, campaign: Campaign, flow: Flow, settings: Settings
) -> Result:
    is_wrong = result.result == Outcome.OUTPUT_MISMATCH_FAIL
    if is_wrong and result.unexplained and result.base_name == campaign.graph:
        operators = _culprits(result, named_case, flow, settings)
        families = " then ".join(map(campaign.family, operators)) or "graph"
        result.signature = f"{result.kind_of_failure[2]} from {families}"
    # Under the guard, the backend's failures in a baseline should be gone.
    is_listed = Entry.of(result, False).finding in campaign.known and not (
        flow.keep_out and result.blame == Blame.BACKEND
    )
    is_new = result.unexplained and not is_listed
    result.standing = GateStatus.NEW_FAILURE if is_new else GateStatus.AS_EXPECTED
    if result.broken:
        result.standing = GateStatus.BROKEN
    return result


def _culprits(result: Result, named_case: NamedCase, flow: Flow, settings: Settings) -> list[str]:
    """A wrong output does not say where it came from, so the graph is cut down first."""
    search = Search(result, flow, settings, _SHRINK_SECONDS, on_try=lambda: None)
    try:
        best = search.start(named_case)
    except Irreducible:
        return []
    *_, best = best, *search.shrink(best, tensors=False)
    return [step.target.__name__ for step in best.editable.steps]
