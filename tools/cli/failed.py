"""`--failed`, for `run` and `check`."""

import argparse
from dataclasses import replace

from etconform.harness.errors import UsageError
from etconform.harness.settings import Settings
from etconform.reporting.report import printable
from etconform.reporting.results import merging
from etconform.tools.driver import execution
from etconform.tools.driver.history import Failures

_MOST_TOGETHER = 96


def read(args: argparse.Namespace, settings: Settings) -> Failures | None:
    if not args.failed:
        return None
    found = Failures.read(args.failed)
    for gap in merging.gaps_of(found.run):
        print(printable(gap))
    if (seed := found.run.header.get("seed", settings.seed)) != settings.seed:
        print(printable(f"{args.failed} had other inputs. To repeat them, add --seed {seed}."))
    _check_places(found, settings)
    return found


def _check_places(failures: Failures, settings: Settings) -> None:
    """Anywhere else, a failure would seem to be fixed."""
    places = dict.fromkeys(r.cpu for r in failures.run.results if r.result.failed or r.unexpected)
    for cpu in (cpu for cpu in places if str(cpu) and cpu not in settings.cpus):
        where = f"{failures.run.source} has failures on {cpu}"
        if cpu.runtime and not settings.runtime:
            raise UsageError(f"{where}: give it with --runtime")
        print(printable(f"{where}, which this run does not include."))


def with_company(failures: Failures | None, settings: Settings) -> Settings:
    """A few cases share a worker only if that is asked for."""
    if failures and failures.need_company and not settings.pack:
        return replace(settings, pack=min(len(failures.keys), _MOST_TOGETHER))
    return settings


def none(failures: Failures) -> int:
    """The exit status. A run that was cut short does not show that all is well."""
    print(printable(f"Nothing failed in {failures.run.source}, so nothing ran."))
    return execution.FINDING if any(merging.gaps_of(failures.run)) else execution.AS_EXPECTED
