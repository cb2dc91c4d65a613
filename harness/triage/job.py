"""The triage of one flow's failures, as the work of its process."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from etconform.harness.case import NamedCase
from etconform.harness.diagnose.culprits import Trials, is_rid_of
from etconform.harness.faults.choices import Operators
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
    trials = Trials(flow, settings, lambda: send(None))
    found += _by_operator(mute, causes.suspects(results, mute), cases, trials)
    found.sort(key=lambda cause: (-len(cause.failures), cause.title))
    send(found)
    for cause in found:
        send(_draft(cause, cases[cause.example.case], flow, settings, seconds, trials.on_try))


def _by_operator(
    failures: Sequence[Result],
    suspects: Mapping[str, list[str]],
    cases: Mapping[str, NamedCase],
    trials: Trials,
) -> Iterator[Cause]:
    """Most failures are settled by their first suspect, so those are tried together."""
    open_ones = [f for f in failures if f.blame == Blame.BACKEND and suspects[f.case][1:]]
    tried = trials.run([(cases[f.case], Operators((suspects[f.case][0],))) for f in open_ones])
    culprits = {failure.case: suspects[failure.case][:1] for failure in failures}
    for failure, result in zip(open_ones, tried, strict=True):
        if not is_rid_of(failure, result):
            name = failure.case
            culprits[name] = trials.culprits(cases[name], failure, suspects[name])
    alone = {own[0] for own in culprits.values() if len(own) == 1}
    groups = defaultdict(list)
    for failure in failures:
        own = culprits[failure.case]
        # A case that has two known culprits is no third cause.
        own = own[:1] if own and alone.issuperset(own) else own
        family = "" if own else failure.base_name
        groups[failure.blame, failure.result, family, tuple(own)].append(failure)
    for (blame, _, family, operators), members in groups.items():
        if family:
            evidence = f"They are of the family {family}. No operator that was kept out cured them."
        elif blame == Blame.BACKEND:
            evidence = "Each delegates nothing else, or is cured when that is kept out."
        else:
            evidence = "Of the operators in each, that one fails most often."
        yield Cause(members, evidence, operators=list(operators))


def _draft(
    cause: Cause,
    case: NamedCase,
    flow: Flow,
    settings: Settings,
    seconds: float,
    on_try: Callable[[], None],
) -> drafts.Draft:
    flow = flow.for_case(case.id)
    search = Search(cause.example, flow, settings, seconds, on_try)
    try:
        if cause.example.stage in _BEFORE_A_GRAPH:
            raise Irreducible("it fails before it has a graph")
        best = search.start(case)
    except Irreducible as error:
        return drafts.without_script(cause, str(error))
    *_, best = best, *search.shrink(best)
    steps = [getattr(step.target, "__name__", "") for step in best.editable.steps]
    report = script.report(best.source, best.editable, best.result, flow)
    return drafts.of(
        cause, replace(best.result, blame=cause.example.blame), steps, best.source, report
    )
