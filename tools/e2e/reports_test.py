"""`report` and `diff`, on results that the test writes."""

import resource
import shlex
from pathlib import Path

import pytest

from etconform.harness.result import Outcome, Result, Stage
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.tools.driver import recorded

PASSES = [Result(f"s/{n}", "f", result=Outcome.SUCCESS, stage=Stage.COMPARE) for n in range(50)]


def store(name, results, **header):
    JsonLinesReport(Path(name), {"planned": len(results), **header}, results).close(0)


@pytest.mark.parametrize("empty", ["e.csv", "e.jsonl", "shard.jsonl"])
def test_a_file_with_no_result_is_no_success(etconform, empty):
    CsvReport(Path("e.csv")).close(0)
    store("e.jsonl", [])
    store("shard.jsonl", [], shard=[2, 2], plan="another")
    store("r.jsonl", PASSES)
    for words in (
        ["report", empty, "--html=r.html", "--markdown=r.md"],
        ["report", empty, "r.jsonl"],
        ["diff", empty, empty],
        ["diff", empty, "r.jsonl"],
    ):
        ran = etconform(*words)
        assert ran.status == 1 and f"Nothing ran: {empty} holds no result" in ran.output
    assert "Nothing ran" in Path("r.md").read_text()


def test_an_empty_shard_is_fine_with_the_rest_of_its_run(etconform):
    store("1.jsonl", PASSES, shard=[1, 2], plan="p")
    store("2.jsonl", [], shard=[2, 2], plan="p")
    assert etconform("report", "1.jsonl", "2.jsonl").status == 0


@pytest.mark.parametrize("flag", ["--html", "--markdown", "--csv"])
def test_a_full_disk_keeps_the_earlier_report(etconform, flag):
    store("r.jsonl", PASSES)
    Path("out").write_text("before")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        ran = etconform("report", "r.jsonl", flag, "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert ran.status == 2 and "File too large" in ran.output and "out" in ran.output
    assert Path("out").read_text() == "before"


def test_a_baselines_failure_has_a_command_that_meets_it(etconform):
    case = "operators/addmm[alpha=2.5]"
    header = "format: 5\nexecutorch: 1\nplatform: p\nexecutor: python\ntier: smoke\nseed: 3\n"
    failures = f"LOWER_FAIL | lower | backend | no\n  {case}\n  operators/relu[in_form=int32]\n"

    def command(options):
        path = Path("operators.xnnpack.txt")
        path.write_text(f"{header}options: {options}\n{failures}")
        return next(r.rerun for r in recorded.read(path).results if r.case == case)

    assert command("mine=true") == command("threads=4") == ""
    assert "--memory_check" in command("memory_check=true")
    _, *words = shlex.split(command("none"))
    ran = etconform(*words, "--results=r.jsonl")
    assert [(one["case"], one["result"]) for one in ran.results().values()] == [
        (case, "OUTPUT_MISMATCH_FAIL")
    ]
    assert "--seed=3" in words


def test_a_baseline_is_rendered_with_no_run(etconform):
    header = "format: 5\nexecutorch: 1\nplatform: p\nexecutor: python\nseed: 0\noptions: none\n"
    failure = "faults: loses_nan\nOUTPUT_MISMATCH_FAIL | compare | backend | wrong values\n"
    text = f"{header}tier: smoke\n{failure}  operators/relu | sets: nan\n"
    Path("operators.mine.txt").write_text(text)
    ran = etconform("report", "operators.mine.txt", "--markdown=r.md", "--html=r.html")
    assert ran.status == 0 and "39 passed, 1 failed" in ran.output
    page = Path("r.md").read_text()
    assert "nothing was run" in page and "| 1 | Only with NaN or infinity | loses_nan |" in page

    Path("unknown.mine.txt").write_text(text, encoding="utf-16")
    assert "0 passed, 1 failed" in etconform("report", "unknown.mine.txt").output
    Path("operators.mine@seed-1.txt").write_text(f"{header}tier: smoke\nSUCCESS\n  operators/relu")
    assert "40 passed, 0 failed" in etconform("report", "operators.mine@seed-1.txt").output
