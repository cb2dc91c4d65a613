import csv
import io
import json
import math
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from etconform.harness.result import Blame, GateStatus, Outcome, Result, Stage
from etconform.harness.stats import OutputStats
from etconform.reporting.formats.console import ConsoleReport, describe
from etconform.reporting.formats.junit import JunitReport
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport

PASS = Result(
    "operators/add[alpha=2]",
    "xnnpack",
    {"alpha": "2"},
    Outcome.SUCCESS,
    Stage.COMPARE,
    delegated_ops={"aten::add.Tensor": 1},
    partitions=["XnnpackBackend"],
    pte_bytes=1234,
    outputs=[OutputStats(0.0, 0.0, math.inf)],
    times={Stage.LOWER: 0.25, Stage.SERIALIZE: 0.1},
    standing=GateStatus.AS_EXPECTED,
)
HOSTILE = Result(
    "=cmd|<b>",
    "xnnpack",
    result=Outcome.CRASH,
    stage=Stage.RUN,
    blame=Blame.BACKEND,
    error='=SUM(A1)\x00\x1b[31m]]>"\udcff\n' + "x" * 500,
    standing=GateStatus.NEW_FAILURE,
    rerun="etconform run -f it",
)
KNOWN = replace(HOSTILE, standing=GateStatus.AS_EXPECTED, baseline="CRASH")
LOWERED = replace(PASS, result=Outcome.LOWERED_ONLY, outputs=[])


def feed(report, *results, unfinished=0):
    for result in results:
        report.add(result)
    report.close(unfinished)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_has_the_peers_columns(tmp_path):
    feed(CsvReport(tmp_path / "r.csv"), PASS, LOWERED)
    passed, lowered = rows(tmp_path / "r.csv")
    assert list(passed.items()) == [
        ("Test ID", "operators/add[alpha=2]::xnnpack"),
        ("Test Case", "operators/add"),
        ("Subtest", "0"),
        ("Flow", "xnnpack"),
        ("Params", '{"alpha": "2"}'),
        ("Result", "Pass"),
        ("Result Detail", ""),
        ("Delegated", "True"),
        ("Quantize Time (s)", ""),
        ("Lower Time (s)", "0.250"),
        ("Delegated Nodes", "1"),
        ("Undelegated Nodes", "0"),
        ("Delegated Ops", "{'aten::add.Tensor': 1}"),
        ("Undelegated Ops", "{}"),
        ("PTE Size (Kb)", "1.234"),
        ("Output 0 Error Max", "0.000"),
        ("Output 0 Error MAE", "0.000"),
        ("Output 0 SNR", "inf"),
        ("Output 1 Error Max", ""),
        ("Output 1 Error MAE", ""),
        ("Output 1 SNR", ""),
        ("Error", ""),
    ]
    assert (lowered["Result"], lowered["Result Detail"]) == ("Skip", "Lowered, Not Run")


def test_csv_keeps_text_as_text(tmp_path):
    long = replace(HOSTILE, error="a" * 300 + "b" * 300)
    feed(CsvReport(tmp_path / "r.csv"), HOSTILE, long)
    hostile, shortened = rows(tmp_path / "r.csv")
    assert hostile["Error"].startswith("'=SUM(A1)\\x00")
    assert hostile["Test Case"] == "'=cmd|<b>"
    assert shortened["Error"] == "a" * 200 + "..." + "b" * 200


def test_json_lines_are_strict_and_whole(tmp_path):
    feed(JsonLinesReport(tmp_path / "r.jsonl", {"planned": 2}), PASS, HOSTILE)
    lines = (tmp_path / "r.jsonl").read_text().splitlines()
    header, passed, hostile = (json.loads(line, parse_constant=pytest.fail) for line in lines)
    assert header == {"format": 1, "planned": 2}
    assert (passed["result"], passed["outputs"][0]["snr"]) == ("SUCCESS", "inf")
    assert (hostile["error"], hostile["blame"]) == (HOSTILE.error, "backend")


def test_junit_shows_only_a_pass_as_one(tmp_path):
    feed(JunitReport(tmp_path / "t.xml"), PASS, HOSTILE, KNOWN, LOWERED)
    [suite] = ElementTree.parse(tmp_path / "t.xml").getroot()
    assert [[mark.tag for mark in case] for case in suite] == [
        [],
        ["failure"],
        ["skipped"],
        ["skipped"],
    ]
    assert (suite.get("tests"), suite.get("failures"), suite[1].get("name")) == (
        "4",
        "1",
        "=cmd|<b>",
    )


def test_junit_gives_its_suite_and_root_the_time_of_their_cases(tmp_path):
    slow = replace(HOSTILE, times={Stage.RUN: 2.0})
    feed(JunitReport(tmp_path / "t.xml"), PASS, slow, unfinished=1)
    root = ElementTree.parse(tmp_path / "t.xml").getroot()
    assert [case.get("time") for case in root[0]] == ["0.350", "2.000", "0.000"]
    assert (root.get("time"), root[0].get("time")) == ("2.350", "2.350")


def test_a_short_run_never_looks_complete(tmp_path):
    stream = io.StringIO()
    for report in CsvReport(tmp_path / "c"), JunitReport(tmp_path / "x"), ConsoleReport(stream, 3):
        feed(report, PASS, unfinished=2)
    assert rows(tmp_path / "c")[-1]["Result"] == "Fail"
    assert ElementTree.parse(tmp_path / "x").getroot()[0].get("errors") == "1"
    assert "cut short: 2 planned results are missing" in stream.getvalue()


def test_the_summary_counts_and_ends_with_what_to_type():
    stream = io.StringIO()
    feed(ConsoleReport(stream, 4), PASS, HOSTILE, KNOWN, LOWERED)
    text = stream.getvalue()
    assert "1 passed, 2 failed, 1 skipped, of 4\n  passed: 1 delegated, 0 undelegated" in text
    assert "Process Crash: 2" in text
    assert text.count("rerun it:  etconform run -f it") == 1
    assert "\x1b" not in text


def summary(*results):
    feed(ConsoleReport(stream := io.StringIO(), len(results)), *results)
    return stream.getvalue()


def test_the_summary_counts_failures_that_pass_alone_and_cached_programs():
    text = summary(HOSTILE, replace(HOSTILE, company=["a", "b"]), replace(PASS, cached=True))
    assert "  failures that pass alone: 1\n" in text and "  from the cache: 1\n" in text


def test_the_summary_says_why_cases_were_only_lowered():
    text = summary(PASS, *(replace(LOWERED, error=why) for why in ("no SDK", "no Mac", "no Mac")))
    assert "Only lowered, and not run:\n     2  no Mac\n     1  no SDK\n" in text
    assert "No case passed" not in text


def test_the_summary_says_why_nothing_passed():
    skips = [replace(PASS, result=Outcome.SKIPPED, signature=why) for why in "aaabcdefg"]
    text = summary(HOSTILE, replace(LOWERED, error="no Mac"), *skips)
    assert "No case passed: 1 failed, 1 only lowered, 9 skipped.\n" in text
    assert "1  no Mac\nSkipped:\n     3  a\n" in text and "2  other reasons" in text
    assert "Nothing ran: there was no case to run." in summary()


def test_an_error_inside_etconform_is_not_the_backends():
    text = describe(replace(HOSTILE, internal_error="Traceback:\nKeyError: 'x'"))
    assert "(a fault of etconform's)" in text and "backend" not in text
    assert "Please report it" in text and "KeyError: 'x'" in text


def test_a_terminal_gets_a_bar_with_the_time_left():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    stream = Terminal()
    feed(ConsoleReport(stream, 2), PASS, PASS)
    assert "0/2 [00:00<" in stream.getvalue()
    assert PASS.case not in stream.getvalue()
