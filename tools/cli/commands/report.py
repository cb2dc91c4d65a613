"""Merge results files, and render them. Exits 1 if results are missing."""

import argparse
from pathlib import Path

from etconform.reporting.analysis import summary
from etconform.reporting.formats import html_report, markdown
from etconform.reporting.report import aligned, create, printable
from etconform.reporting.results import merging
from etconform.reporting.results.csv_report import CsvReport
from etconform.tools.driver import execution, stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="RESULTS",
        help="JSON Lines, or a CSV of ExecuTorch's own suite")  # fmt: skip
    add("--html", type=Path, metavar="FILE", help="one page that works offline")
    add("--markdown", type=Path, metavar="FILE", help="a summary for a pull request")
    add("--csv", type=Path, metavar="FILE", help="a row for each result")


def main(args: argparse.Namespace) -> int:
    execution.check_paths(list(filter(None, (args.html, args.markdown, args.csv))), args.files)
    merged = merging.merge(list(map(stored.read, args.files)))
    for path, render in ((args.html, html_report.render), (args.markdown, markdown.render)):
        if path:
            text = render(merged)
            with create(path) as file:
                file.write(text)
    if args.csv:
        table = CsvReport(args.csv)
        for result in merged.results:
            table.add(result)
        table.close_with_gaps(merged.gaps)
    print(*aligned(summary.scoreboard(merged)), "", sep="\n")
    print(*map(printable, [*merged.notes, *merged.gaps, summary.headline(merged)]), sep="\n")
    return execution.FINDING if merged.gaps else execution.AS_EXPECTED
