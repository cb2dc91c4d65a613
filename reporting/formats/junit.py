"""JUnit XML, as Bazel and CI systems read it: one test case for each result.

Only a pass shows as one. A failure that the baseline knows shows as skipped.
A suite's time is the sum of its cases', however many workers shared them.
"""

import itertools
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from etconform.harness.result import GateStatus, Result
from etconform.reporting import files
from etconform.reporting.formats.console import describe
from etconform.reporting.report import NEVER_ENDED, UNFINISHED, Report, cut_short, printable

_END = "</testsuite>\n</testsuites>\n"


class JunitReport(Report):
    """Until the run has ended, the file holds one error that says so."""

    def __init__(self, path: Path) -> None:
        meanwhile = (
            _start(Counter(testcase=1, error=1), 0.0) + _text(_unfinished(NEVER_ENDED)) + _END
        )
        self._file = files.Stream(path, "", unfinished=meanwhile)
        # The counts come first in the file, so the cases wait on disk.
        self._cases = files.Spool(path)
        self._counts: Counter[str] = Counter()
        self._seconds = 0.0

    def add(self, result: Result) -> None:
        case = _case(result.column, result.case, sum(result.times.values()))
        if result.unexpected:
            tag = "error" if result.standing == GateStatus.BROKEN else "failure"
            _mark(case, tag, f"{result.standing}: {result.result.name}", describe(result))
        elif not result.result.passed:
            known = "known failure: " if result.result.failed and result.baseline else ""
            _mark(case, "skipped", f"{known}{result.result.name}", result.error)
        self._keep(case)

    def close(self, unfinished: int) -> None:
        if unfinished:
            self._keep(_unfinished(cut_short(unfinished)))
        start = _start(self._counts, self._seconds)
        self._file.finish(itertools.chain([start], self._cases.drained(), [_END]))

    def _keep(self, case: ElementTree.Element) -> None:
        self._counts.update(element.tag for element in case.iter())
        self._seconds += float(case.attrib["time"])
        self._cases.add(_text(case))


def _start(counts: Counter[str], seconds: float) -> str:
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites time="{seconds:.3f}">\n'
        f'<testsuite name="etconform" tests="{counts["testcase"]}" '
        f'failures="{counts["failure"]}" errors="{counts["error"]}" '
        f'skipped="{counts["skipped"]}" time="{seconds:.3f}">\n'
    )


def _unfinished(why: str) -> ElementTree.Element:
    case = _case("etconform", UNFINISHED, 0.0)
    _mark(case, "error", why, "")
    return case


def _case(flow: str, name: str, seconds: float) -> ElementTree.Element:
    return ElementTree.Element(
        "testcase", classname=printable(flow), name=printable(name), time=f"{seconds:.3f}"
    )


def _mark(case: ElementTree.Element, tag: str, message: str, text: str) -> None:
    ElementTree.SubElement(case, tag, message=message).text = printable(text)


def _text(case: ElementTree.Element) -> str:
    return ElementTree.tostring(case, encoding="unicode") + "\n"
