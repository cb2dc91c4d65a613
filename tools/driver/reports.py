"""Feeds all the reports of a run, so that one that fails does not spoil the others."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from etconform.harness.plan import Plan
from etconform.harness.result import AtStage, Result
from etconform.reporting.formats.choices_page import ChoicesPage
from etconform.reporting.formats.console import ConsoleReport
from etconform.reporting.formats.junit import JunitReport
from etconform.reporting.report import Report
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.tools.driver import signals


class Reports:
    """Close it however the run ends: each report is then told how many results it lacks."""

    def __init__(self, planned: int) -> None:
        self._planned = planned
        self._missing: dict[Report, int] = {}
        self._errors: dict[Report, Exception] = {}

    def open(
        self, plan: Plan, header: Mapping[str, Any], kept: Sequence[Result], console: bool
    ) -> None:
        """`kept` are the results that there are already."""
        paths = plan.reports
        with signals.held():
            if plan.settings.artifact_dir:
                from etconform.harness.bundle import index

                run = {"bundle": index.FORMAT, **header}
                self._start(JsonLinesReport(index.start(plan.settings.artifact_dir), run), kept)
            if paths.results:
                report = JsonLinesReport(paths.results, header, kept)
                self._missing[report] = self._planned - len(kept)
            kinds = (CsvReport, paths.csv), (JunitReport, paths.junit), (ChoicesPage, paths.html)
            for kind, path in kinds:
                if path:
                    self._start(kind(path), kept)
            if console:
                self._start(ConsoleReport(sys.stdout, self._planned, plan.has_users_models), kept)

    def add(self, result: Result) -> None:
        self._each(lambda report: self._add(report, result))

    def at_stage(self, at: AtStage | None) -> None:
        self._each(lambda report: report.at_stage(at))

    def close(self) -> None:
        self._each(lambda report: report.close(self._missing[report]))

    def _start(self, report: Report, kept: Sequence[Result]) -> None:
        self._missing[report] = self._planned
        for result in kept:
            self._add(report, result)

    def _add(self, report: Report, result: Result) -> None:
        report.add(result)
        self._missing[report] -= 1

    def _each(self, step: Callable[[Report], None]) -> None:
        """Raises only once all have had their turn."""
        with signals.held():
            for report in self._missing:
                try:
                    step(report)
                except Exception as error:
                    self._errors.setdefault(report, error)
        errors = list(self._errors.values())
        if errors[1:] and all(isinstance(error, OSError) for error in errors):
            raise OSError("; ".join(map(str, errors)))
        if errors:
            raise errors[0]
