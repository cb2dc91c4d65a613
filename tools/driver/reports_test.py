import contextlib
import errno

import pytest

from etconform.harness.plan import Plan, ReportPaths
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.reporting.report import UNFINISHED
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.tools.driver.reports import Reports


@pytest.mark.parametrize(("step", "cases"), [("add", ["first"]), ("close", ["first", "second"])])
def test_one_failing_report_does_not_spoil_the_others(tmp_path, monkeypatch, step, cases):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "r.jsonl")

    monkeypatch.setattr(JsonLinesReport, step, full_disk)
    paths = ReportPaths(tmp_path / "r.csv", tmp_path / "r.jsonl", tmp_path / "r.xml")
    with pytest.raises(OSError, match=r"r\.jsonl"), contextlib.closing(Reports(2)) as reports:
        reports.open(Plan((), Settings(), reports=paths), {"planned": 2}, kept=(), console=False)
        for case in ("first", "second"):
            reports.add(Result(case, "flow", result=Outcome.SUCCESS))
    for text in (paths.csv.read_text(), paths.junit.read_text()):
        assert [case for case in ("first", "second") if case in text] == cases
        assert (UNFINISHED in text) == (step == "add")
