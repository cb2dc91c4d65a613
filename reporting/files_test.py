import contextlib
import csv
import errno
import io
import os
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from etconform.harness.result import Outcome
from etconform.reporting import files
from etconform.reporting.formats import operator_page, operator_table
from etconform.reporting.formats.console import ConsoleReport
from etconform.reporting.formats.junit import JunitReport
from etconform.reporting.report import UNFINISHED
from etconform.reporting.results import reading
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport

RECORDS = [defaultdict(str, operator="x" * 2000, budget_used=None, culprit=False, diverges=False)]
WRITERS = [
    lambda path: files.write(path, "x" * 2000),
    lambda path: operator_table.write_csv(RECORDS, path),
    lambda path: operator_page.write("title", [], RECORDS, path),
]
REPORTS = [CsvReport, JunitReport, lambda path: JsonLinesReport(path, {"planned": 50})]


@contextlib.contextmanager
def full_disk(path, room):
    """As under `ulimit -f`. What it holds must fail, and name `path`."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large") as caught:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert caught.value.filename == str(path)


def feed(report, results):
    # Whatever its caller has counted, a report knows that it lost a result.
    try:
        for result in results:
            report.add(result)
    finally:
        report.close(0)


@pytest.mark.parametrize("write", WRITERS)
def test_a_failed_write_keeps_the_file_that_was_there(tmp_path, write):
    path = tmp_path / "page"
    path.write_text("before")
    with full_disk(path, 1024):
        write(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("before", [path])


@pytest.mark.parametrize("report", REPORTS)
def test_a_report_that_cannot_start_keeps_the_old_one(tmp_path, report):
    path = tmp_path / "report"
    path.write_text("before")
    with full_disk(path, 10):
        report(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("before", [path])


@pytest.mark.parametrize("is_mounted", [False, True])
def test_a_stream_takes_the_old_files_place_and_grows(tmp_path, monkeypatch, is_mounted):
    def busy(*_):
        raise OSError(errno.EBUSY, "busy")

    if is_mounted:
        monkeypatch.setattr(Path, "replace", busy)
    path = tmp_path / "report"
    path.write_text("a longer report, from before")
    stream = files.Stream(path, "é,", unfinished="...")
    assert path.read_text() == "é,..."
    stream.add("b,")
    assert path.read_text() == "é,b,..."
    stream.finish(["c"])
    assert (path.read_text(), list(tmp_path.iterdir())) == ("é,b,c", [path])


def test_a_loop_of_links_is_named(tmp_path):
    (link := tmp_path / "link").symlink_to("link")
    with pytest.raises(OSError, match=r"symbolic links.*/link"):
        files.write(link, "new")
    assert list(tmp_path.iterdir()) == [link]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has it")
@pytest.mark.parametrize("write", [*WRITERS, *(lambda p, r=r: r(p).close(0) for r in REPORTS)])
def test_a_full_device_is_named(write):
    with pytest.raises(OSError, match=r"No space.*/dev/full"):
        write(Path("/dev/full"))


def test_a_link_and_its_files_mode_stay(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    files.write(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_stdout_is_written_in_its_place(tmp_path):
    program = (
        "import pathlib; from etconform.reporting import files; print('a', flush=True); "
        "files.write(pathlib.Path('/dev/stdout'), 'b'); print('c')"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with (tmp_path / "out").open("w") as out:
        subprocess.run([sys.executable, "-c", program], stdout=out, env=environment, check=True)
    assert (tmp_path / "out").read_text() == "a\nbc\n"


def test_a_pipe_gets_each_row_once(result):
    reader, writer = os.pipe()
    feed(CsvReport(Path(f"/dev/fd/{writer}")), [result("abs"), result("neg")])
    os.close(writer)
    with open(reader, newline="") as pipe:
        assert [row["Result"] for row in csv.DictReader(pipe)] == ["Pass", "Pass"]


@pytest.mark.parametrize("report", REPORTS[::2])
def test_results_that_a_full_disk_cut_read_as_cut_short(tmp_path, result, report):
    path, results = tmp_path / "r", [result(f"op{n}") for n in range(50)]
    for room in range(2000, 2100):
        with full_disk(path, room):
            feed(report(path), results)
        run = reading.read(path)
        assert run.gap and run.results
        assert [r.case for r in run.results] == [r.case for r in results[: len(run.results)]]


@pytest.mark.parametrize("error", ["short", "so long that the cases wait on disk " * 1000], ids=len)
def test_xml_that_a_full_disk_cut_holds_an_error(tmp_path, result, error):
    with full_disk(tmp_path / "x", 1024):
        feed(JunitReport(tmp_path / "x"), [result("a", Outcome.SKIPPED, error=error)] * 50)
    [[case]] = ElementTree.parse(tmp_path / "x").getroot()
    assert (case.get("name"), case[0].tag) == (UNFINISHED, "error")


def test_a_run_that_is_killed_leaves_its_results_and_no_whole_run(tmp_path, result):
    paths = [tmp_path / name for name in ("csv", "xml", "jsonl")]
    reports = [report(path) for report, path in zip(REPORTS, paths, strict=True)]
    for report in reports:
        report.add(result("abs"))
    for run in map(reading.read, paths[::2]):
        assert run.gap and [r.case for r in run.results] == ["operators/abs"]
    assert ElementTree.parse(paths[1]).getroot()[0].get("errors") == "1"
    for report in reports:
        report.close(0)
    assert not reading.read(paths[0]).gap
    assert ElementTree.parse(paths[1]).getroot()[0].get("errors") == "0"


def test_resuming_on_a_full_disk_loses_no_result(tmp_path, result):
    path, results = tmp_path / "r", [result("abs"), result("neg")]
    feed(JsonLinesReport(path, {"planned": 3}), results)
    with full_disk(path, 100):
        JsonLinesReport(path, {"planned": 3}, results)
    assert reading.read(path).results == results


def test_the_console_names_its_stream(tmp_path, result):
    path = tmp_path / "log"
    with io.TextIOWrapper(io.FileIO(str(path), "w")) as log, full_disk(path, 0):
        ConsoleReport(log, 1).add(result())
