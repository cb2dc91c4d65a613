"""JUnit XML, as Bazel and CI systems read it: one test case for each result.

Only a pass shows as one. A failure that the baseline knows shows as skipped.
"""

import shutil
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from etconform.harness.result import GateStatus, Result
from etconform.reporting.formats.console import describe
from etconform.reporting.report import UNFINISHED, Report, create, cut_short, printable


class JunitReport(Report):
    def __init__(self, path: Path) -> None:
        self._file = create(path)
        # The counts come first in the file, so the cases wait on disk.
        self._cases = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._counts: Counter[str] = Counter()

    def add(self, result: Result) -> None:
        case = self._case(result.flow, result.case, sum(result.times.values()))
        if result.unexpected:
            tag = "error" if result.standing == GateStatus.BROKEN else "failure"
            self._mark(case, tag, f"{result.standing}: {result.result.name}", describe(result))
        elif not result.result.passed:
            known = "known failure: " if result.result.failed and result.baseline else ""
            self._mark(case, "skipped", f"{known}{result.result.name}", result.error)
        self._write(case)

    def close(self, unfinished: int) -> None:
        if unfinished:
            case = self._case("etconform", UNFINISHED, 0.0)
            self._mark(case, "error", cut_short(unfinished), "")
            self._write(case)
        counts = self._counts
        with self._file as file, self._cases as cases:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n')
            file.write(
                f'<testsuite name="etconform" tests="{counts["testcase"]}" '
                f'failures="{counts["failure"]}" errors="{counts["error"]}" '
                f'skipped="{counts["skipped"]}">\n'
            )
            cases.seek(0)
            shutil.copyfileobj(cases, file)
            file.write("</testsuite>\n</testsuites>\n")

    def _case(self, flow: str, name: str, seconds: float) -> ElementTree.Element:
        self._counts["testcase"] += 1
        return ElementTree.Element(
            "testcase", classname=printable(flow), name=printable(name), time=f"{seconds:.3f}"
        )

    def _mark(self, case: ElementTree.Element, tag: str, message: str, text: str) -> None:
        self._counts[tag] += 1
        ElementTree.SubElement(case, tag, message=message).text = printable(text)

    def _write(self, case: ElementTree.Element) -> None:
        self._cases.write(ElementTree.tostring(case, encoding="unicode") + "\n")
