"""`--failed`, for `run` and `check`."""

import argparse

from etconform.reporting.report import printable
from etconform.reporting.results import merging
from etconform.tools.driver import execution
from etconform.tools.driver.history import Failures


def read(args: argparse.Namespace) -> Failures | None:
    if not args.failed:
        return None
    found = Failures.read(args.failed)
    for gap in merging.gaps_of(found.run):
        print(printable(gap))
    if (seed := found.run.header.get("seed", args.seed)) != args.seed:
        print(printable(f"{args.failed} had other inputs. For the same, add --seed {seed}."))
    return found


def none(failures: Failures) -> int:
    """The exit status. A run that was cut short does not show that all is well."""
    print(printable(f"Nothing failed in {failures.run.source}, so nothing ran."))
    return execution.FINDING if any(merging.gaps_of(failures.run)) else execution.AS_EXPECTED
