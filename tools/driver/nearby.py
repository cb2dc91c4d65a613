"""Adds to a suite the cases that a flow takes only in a nearby form."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

from etconform.harness.case import NamedCase, as_written
from etconform.harness.flow import Flow
from etconform.harness.plan import Searched
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.units import counted
from etconform.harness.workers import reach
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
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (True, False):
        work = functools.partial(_serve, written, wanted, settings, warm)
        with contextlib.suppress(runner.Lost):
            # What it only lowers is not tested.
            with reach.paused():
                [found] = runner.supervise(work, flow, settings)
            if added := found.cases:
                count = counted(len(added), "case")
                print(f"Added {count}, for {_families(added)} that it declines.")
            return found
    return Searched(unrepeated=("the flow's process died, so none was tried",))


def _families(case_ids: Iterable[str]) -> str:
    return counted(len({case_id.partition("[")[0] for case_id in case_ids}), "family", "families")


def _serve(
    written: Sequence[NamedCase],
    wanted: Sequence[NamedCase],
    settings: Settings,
    warm: bool,
    flow: Flow,
    send: Send,
) -> None:
    from etconform.harness.diagnose import driver, nearby
    from etconform.harness.scheduling import host

    settings = settings.for_experiments()
    host.start(flow, settings, wanted, warm)
    search = nearby.search(written, wanted, flow, settings)
    send(driver.drive(search, settings, alive=lambda: send(None)))
