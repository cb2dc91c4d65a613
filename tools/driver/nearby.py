"""Adds to a suite the cases that a flow takes only in a nearby form."""

import functools
from collections.abc import Iterable, Sequence

from etconform.harness.case import NamedCase, as_written
from etconform.harness.flow import Flow
from etconform.harness.plan import Searched
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.units import counted
from etconform.harness.workers.isolation import Send


def named(case_ids: Iterable[str], written: Sequence[NamedCase]) -> list[NamedCase]:
    """Those of these ids that are a written case in another form."""
    pairs = [(one, form) for one, form in map(as_written, sorted(set(case_ids))) if form]
    if not pairs:
        return []
    from etconform.harness.authoring import forms

    by_id = {case.id: case for case in written}
    formed = (forms.in_form(by_id[one], form) for one, form in pairs if one in by_id)
    return list(filter(None, formed))


def can_search(flow: Flow) -> bool:
    """What a user's own `export` delegates may be out of sight."""
    return flow.delegates and not flow.export


def search(
    written: Sequence[NamedCase], wanted: Sequence[NamedCase], flow: Flow, settings: Settings
) -> Searched:
    families = _families(case.id for case in wanted)
    print(f"Seeing which of {families} {flow.name} takes, and in what form.", flush=True)
    work = functools.partial(_serve, written, wanted, settings)
    try:
        [found] = runner.supervise(work, flow, settings)
    except runner.Lost as lost:
        return Searched(deaths=(str(lost),))
    if added := found.cases:
        print(f"Added {counted(len(added), 'case')}, for {_families(added)} that it declines.")
    return found


def _families(case_ids: Iterable[str]) -> str:
    return counted(len({case_id.partition("[")[0] for case_id in case_ids}), "family", "families")


def _serve(
    written: Sequence[NamedCase],
    wanted: Sequence[NamedCase],
    settings: Settings,
    flow: Flow,
    send: Send,
) -> None:
    from etconform.harness.diagnose import nearby

    nearby.serve(written, wanted, settings, flow, send)
