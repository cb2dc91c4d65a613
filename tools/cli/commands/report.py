"""Merge results files, and render them. Exits 1 if results are missing, or nothing ran."""

import argparse
from pathlib import Path

from etconform.reporting import files
from etconform.reporting.analysis import disagreements, findings, summary
from etconform.reporting.formats import html_report, markdown
from etconform.reporting.report import aligned, printable
from etconform.reporting.results import csv_report, merging
from etconform.reporting.results.runs import Run
from etconform.tools.driver import execution, recorded, stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="RESULTS",
        help="JSON Lines, a baseline, or a CSV of ExecuTorch's own suite")  # fmt: skip
    add("--html", type=Path, metavar="FILE", help="one page that works offline")
    add("--markdown", type=Path, metavar="FILE", help="a summary for a pull request")
    add("--csv", type=Path, metavar="FILE", help="a row for each result")


def main(args: argparse.Namespace) -> int:
    execution.check_paths(list(filter(None, (args.html, args.markdown, args.csv))), args.files)
    merged = merging.merge(list(map(_read, args.files)))
    for path, render in ((args.html, html_report.render), (args.markdown, markdown.render)):
        if path:
            files.write(path, render(merged))
    if args.csv:
        files.write(args.csv, csv_report.render(merged.results, merged.gaps))
    differing = disagreements.lines(disagreements.rows(merged.results)[1:])
    if explanation := findings.explanation(merged.results):
        print(explanation, end="\n\n")
    print(*aligned(summary.scoreboard(merged)), *differing, "", sep="\n")
    print(*map(printable, [*merged.notes, *merged.gaps, summary.headline(merged)]), sep="\n")
    return execution.FINDING if merged.gaps else execution.AS_EXPECTED


def _read(path: Path) -> Run:
    return recorded.read(path) if recorded.is_baseline(path) else stored.read(path, slim=True)
