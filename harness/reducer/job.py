"""A whole reduction, as the work of a flow's process."""

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import driver, failures
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.reducer import script
from etconform.harness.reducer.case_source import Progress
from etconform.harness.reducer.search import Found, Irreducible, Search
from etconform.harness.result import Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send

_BEFORE_A_GRAPH = (Stage.BUILD, Stage.REFERENCE, Stage.EXPORT)


def reduce(
    named_case: NamedCase, flow: Flow, settings: Settings, seconds: float, send: Send
) -> None:
    """Sends the case's `Result`, then each `Progress`, or else a `UsageError`."""
    host.start(flow, settings)
    driver.drive(_reduce(named_case, flow, settings, seconds, send), settings, lambda: send(None))


def _reduce(
    named_case: NamedCase, flow: Flow, settings: Settings, seconds: float, send: Send
) -> Diagnosis[None]:
    failure = yield from failures.result(named_case, flow, settings)
    send(failure)
    if reason := _why_not(failure):
        send(UsageError(f"nothing to shrink: {reason}"))
        return
    search = Search(failure, flow, settings, seconds)

    def report(found: Found) -> None:
        send(_progress(found, flow, search))

    try:
        best = yield from search.start(named_case)
    except Irreducible as error:
        send(UsageError(f"cannot shrink this case: {error}"))
        return
    report(best)
    best = yield from search.shrink(best, on_better=report)
    if search.out_of_time:
        report(best)


def _why_not(result: Result) -> str | None:
    if result.result.passed:
        return f"the case passes on {result.flow}"
    if result.result.skipped:
        return f"the case does not fail on {result.flow}: it is {result.result.name}"
    if result.is_wrong_as_exported:
        return "torch.export gave a graph that differs from the model, and only graphs are shrunk"
    if result.broken or result.stage in _BEFORE_A_GRAPH:
        return f"the case is broken in {result.stage}, whatever the backend"
    return None


def _progress(found: Found, flow: Flow, search: Search) -> Progress:
    return Progress(
        script.report(found.source, found.editable, found.result, flow),
        len(found.editable.steps),
        sum(tensor.numel() for _, tensor in found.editable.tensors()),
        search.tried,
        search.out_of_time,
    )
