import os
import subprocess
import sys
import tempfile
from xml.etree import ElementTree

from etconform.tools.cli import suite_runner


def test_bazels_protocol(tmp_path):
    (tmp_path / "outputs").mkdir()
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "TESTBRIDGE_TEST_ONLY": "^operators/(abs|neg|relu)$",
        "TEST_TOTAL_SHARDS": "2",
        "TEST_SHARD_INDEX": "1",
        "TEST_SHARD_STATUS_FILE": "sharded",
        "XML_OUTPUT_FILE": "test.xml",
        "TEST_UNDECLARED_OUTPUTS_DIR": "outputs",
    }
    command = [sys.executable, "-m", "etconform.tools.cli.suite_runner", "--suite=operators"]
    command += ["--flow=portable", "--jobs=1", "--seed", "5", "--require_run"]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "seed 5, 1 at a time" in ran.stdout
    cases = ElementTree.parse(tmp_path / "test.xml").iter("testcase")
    assert [case.get("name") for case in cases] == ["operators/neg"]
    assert sorted(os.listdir(tmp_path / "outputs")) == ["backend_test_report.csv", "results.jsonl"]
    assert (tmp_path / "sharded").exists()


def test_a_shard_needs_no_pass(tmp_path):
    command = [sys.executable, "-m", "etconform.tools.cli.suite_runner", "--suite=operators"]
    command += ["--flow=portable", "--require_run", "--filter=/neg$"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("TEST", "XML_"))}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    environment |= {"TEST_TOTAL_SHARDS": "2", "TEST_SHARD_INDEX": "1"}
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and "shard 2/2 is empty" in ran.stdout, ran.stderr


def test_the_marker_stays_until_the_run_has_ended(monkeypatch, tmp_path):
    marker = tmp_path / "premature"
    monkeypatch.setattr(tempfile, "tempdir", None)
    for name, value in {
        "TEST_PREMATURE_EXIT_FILE": marker,
        "TEST_TMPDIR": tmp_path,
        "TMPDIR": "",
    }.items():
        monkeypatch.setenv(name, str(value))
    assert suite_runner.as_a_test(lambda: (marker.exists(), tempfile.gettempdir())) == (
        True,
        str(tmp_path),
    )
    assert not marker.exists()
