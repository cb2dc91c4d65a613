"""The triage of one flow's failures, as the work of its process."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import culprits, driver
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.flow import Flow
from etconform.harness.reducer import script
from etconform.harness.reducer.search import Irreducible, Search
from etconform.harness.result import Blame, Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.triage import causes, drafts
from etconform.harness.triage.causes import Cause
from etconform.harness.workers.isolation import Send

_BEFORE_A_GRAPH = (Stage.BUILD, Stage.REFERENCE, Stage.EXPORT)


def triage(
    results: Sequence[Result],
    cases: Mapping[str, NamedCase],
    settings: Settings,
    seconds: float,
    flow: Flow,
    send: Send,
) -> None:
    """Sends the list of causes, the largest first, and then a `Draft` for each."""
    host.start(flow, settings, list(cases.values()))
    failures = [result for result in results if result.unexplained]
    found = list(causes.by_trait(failures, results))
    taken = {failure.case for cause in found for failure in cause.failures}
    left = [failure for failure in failures if failure.case not in taken]
    found += causes.by_error([failure for failure in left if causes.says_its_cause(failure)])
    mute = [failure for failure in left if not causes.says_its_cause(failure)]

    def alive() -> None:
        send(None)

    by_operator = _by_operator(mute, causes.suspects(results, mute), cases, flow, settings)
    for cause in driver.drive(by_operator, settings, alive):
        found += causes.divided(cause, results)
    found.sort(key=lambda cause: (-len(cause.failures), cause.title))
    send(found)
    for cause in found:
        draft = _draft(cause, cases[cause.example.case], flow, settings, seconds)
        send(driver.drive(draft, settings, alive))


def _by_operator(
    failures: Sequence[Result],
    suspects: Mapping[str, list[str]],
    cases: Mapping[str, NamedCase],
    flow: Flow,
    settings: Settings,
) -> Diagnosis[list[Cause]]:
    def culprits_of(failure: Result) -> Diagnosis[list[str]]:
        """Most failures are settled by their first suspect."""
        names, how = suspects[failure.case], (failure, cases[failure.case], flow, settings)
        if failure.blame != Blame.BACKEND or not names[1:]:
            return names[:1]
        if (yield from culprits.is_rid_of(*how, names[:1])):
            return names[:1]
        return (yield from culprits.among(names, *how))

    return list(_grouped(failures, (yield list(map(culprits_of, failures)))))


def _grouped(failures: Sequence[Result], culprits_of_each: Sequence[list[str]]) -> Iterator[Cause]:
    alone = {names[0] for names in culprits_of_each if len(names) == 1}
    groups = defaultdict(list)
    for failure, names in zip(failures, culprits_of_each, strict=True):
        # A case that has two known culprits is no third cause.
        names = names[:1] if names and alone.issuperset(names) else names
        family = "" if names else failure.base_name
        groups[failure.blame, failure.result, family, tuple(names)].append(failure)
    for (blame, _, family, operators), members in groups.items():
        if family:
            evidence = f"They are of the family {family}. Keeping out an operator did not help."
        elif blame == Blame.BACKEND:
            evidence = "Each delegates nothing else, or passes when that is kept out."
        else:
            evidence = "Of the operators in each, that one fails most often."
        yield Cause(members, evidence, operators=list(operators))


def _draft(
    cause: Cause,
    case: NamedCase,
    flow: Flow,
    settings: Settings,
    seconds: float,
) -> Diagnosis[drafts.Draft]:
    flow = flow.for_case(case.id)
    search = Search(cause.example, flow, settings, seconds)
    try:
        if cause.example.stage in _BEFORE_A_GRAPH:
            raise Irreducible("it fails before it has a graph")
        best = yield from search.start(case)
    except Irreducible as error:
        return drafts.without_script(cause, str(error))
    best = yield from search.shrink(best)
    steps = [getattr(step.target, "__name__", "") for step in best.editable.steps]
    report = script.report(best.source, best.editable, best.result, flow)
    return drafts.of(
        cause, replace(best.result, blame=cause.example.blame), steps, best.source, report
    )
