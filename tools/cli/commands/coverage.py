"""List the operators, dtypes and ranks that each flow got right, and those never offered to it."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from etconform.harness import units
from etconform.harness.graph import names
from etconform.harness.patches import private
from etconform.reporting.analysis.coverage import Coverage, Fate
from etconform.reporting.report import aligned, printable
from etconform.reporting.results import merging
from etconform.tools.driver import execution, stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="RESULTS", help="from --results")


def main(args: argparse.Namespace) -> int:
    merged = merging.merge([stored.read(path, slim=True) for path in args.files])
    core = _core_operators()
    for flow, results in merged.by_flow().items():
        print(*map(printable, _lines(flow, Coverage(results), core)), "", sep="\n")
    for line in (*merged.notes, *merged.gaps):
        print(printable(line))
    return execution.FINDING if merged.gaps else execution.AS_EXPECTED


def _lines(flow: str, coverage: Coverage, core: set[str]) -> Iterator[str]:
    delegated = coverage.operators(Fate.RIGHT, Fate.FAILED, Fate.UNJUDGED)
    right, failed = coverage.operators(Fate.RIGHT), coverage.operators(Fate.FAILED)
    yield (
        f"{flow}: of {len(coverage.offered)} operators offered, {len(delegated)} were delegated: "
        f"{len(right)} right in some case, and {len(failed)} in some failure."
    )
    if delegated:
        rows = [[name, *row] for name in delegated for row in coverage.rows(name)]
        yield "\nThe ranks of each operator's first tensor:"
        yield from aligned([["operator", "dtype", *Fate, "never offered"], *rows])
    dtypes = {name: coverage.unseen_dtypes(name) for name in delegated}
    if unseen := [[name, " ".join(dtypes[name])] for name in delegated if dtypes[name]]:
        yield "\nDtypes that they were never offered:"
        yield from aligned([["", *row] for row in unseen])
    left = [name for name in coverage.offered if name not in delegated]
    yield from _listed("Offered, and never delegated", left)
    never = core - {names.plain(name.partition(".")[0]) for name in coverage.offered}
    yield from _listed("Core ATen operators that it was never offered", sorted(never))


def _listed(title: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield f"\n{title} ({len(items)}):"
        yield from units.listed(items)


def _core_operators() -> set[str]:
    """Without those of training, and of sizes."""
    import torch

    found = set()
    for full in private.all_operator_names():
        space, _, rest = full.partition("::")
        name, _, overload = rest.partition(".")
        if space == "aten" and "backward" not in name and not name.startswith("sym_"):
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            if torch.Tag.core in operator.tags:
                found.add(names.plain(name))
    return found
