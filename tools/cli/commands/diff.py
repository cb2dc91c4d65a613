"""Say what changed between two results files. Exits 1 on a regression, or if nothing ran."""

import argparse
from pathlib import Path

from etconform.reporting.analysis import changes
from etconform.reporting.report import printable
from etconform.reporting.results import merging
from etconform.tools.driver import execution, stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="a results file, or a CSV")
    parser.add_argument("new", type=Path, metavar="NEW")
    parser.add_argument("--shared", action="store_true", help="only the cases that both runs have")


def main(args: argparse.Namespace) -> int:
    old, new = (merging.merge([stored.read(path, slim=True)]) for path in (args.old, args.new))
    for name, side in (("old", old), ("new", new)):
        print(printable(f"{name}: {len(side.results)} results; {side.origins()[0]}"))
    found = changes.between(old, new)
    unshared = [change for change in found if change.is_on_one_side]
    if args.shared:
        found = [change for change in found if not change.is_on_one_side]
    for line in changes.lines(found):
        print(line)
    print()
    # One shard may be held against the same shard, so only a run that was cut short is a gap.
    runs = (*old.runs, *new.runs)
    for run in runs:
        for gap in merging.gaps_of(run):
            print(printable(gap))
    if not all(run.header for run in runs) and any(r.model for r in (*old.results, *new.results)):
        print("A CSV records only the size, so no other cost was compared.")
    regressions = sum(change.kind.is_regression for change in found)
    compared = (len(old.results) + len(new.results) - len(unshared)) // 2
    if args.shared:
        print(f"Results compared: {compared}. Left out, since one run lacks them: {len(unshared)}.")
    elif any(change.kind == changes.Kind.GONE for change in unshared):
        print("If the new run is a part of the old one, add --shared.")
    print(f"Regressions: {regressions}. Other changes: {len(found) - regressions}.")
    lacking = new.runs[0].gap or not all(run.results for run in runs)
    lacking = lacking or (args.shared and not compared)
    return execution.FINDING if regressions or lacking else execution.AS_EXPECTED
