"""`report`, `diff` and `run --resume`, on real results."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

RUN = ("run", "-l", "xnnpack", "-f", "^operators/(abs|add|neg|relu)$", "-j1")


def test_a_killed_run_resumes(etconform):
    assert etconform(*RUN, "--results=r.jsonl", "--resume").status == 0
    header, first, second, third, _ = Path("r.jsonl").read_text().splitlines(keepends=True)
    Path("r.jsonl").write_text(header + first + second + third[:50])
    before = Path("r.jsonl").read_text()
    other = etconform(*RUN, "--results=r.jsonl", "--resume", "--seed=1")
    assert (other.status, Path("r.jsonl").read_text()) == (2, before)
    assert "its run had seed 0, not 1" in other.output
    assert "other cases" in etconform(*RUN, "-f", "abs$", "--results=r.jsonl", "--resume").output
    assert etconform("report", "r.jsonl").status == 1

    ran = etconform(*RUN, "--results=r.jsonl", "--resume", "--junit=r.xml")
    assert ran.status == 0 and "2 of them are done already" in ran.output
    assert Path("r.jsonl").read_text().splitlines(keepends=True)[1:3] == [first, second]
    assert len(ran.results()) == 4 == len(ElementTree.parse("r.xml").findall(".//testcase"))
    assert etconform("report", "r.jsonl").status == 0

    # A failure that was kept still fails the run.
    wrong = first.replace('"result": "SUCCESS"', '"result": "CRASH"')
    wrong = wrong.replace('"blame": null', '"blame": "backend"')
    Path("r.jsonl").write_text(Path("r.jsonl").read_text().replace(first, wrong))
    assert etconform(*RUN, "--results=r.jsonl", "--resume").status == 1


PLUGIN = """
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class Runtime(PythonRuntime):
    def load(self, program):
        from helper import ERROR
        loaded = super().load(program)
        return lambda method, inputs: [o + ERROR for o in loaded(method, inputs)]

FLOWS = [Flow("mine", executor=Runtime())]
"""


def test_a_result_is_kept_only_while_its_code_is_the_same(etconform):
    run = ("run", "--plugin=plugin.py", "-l", "mine", "-f", "^operators/neg$", "--results=r.jsonl")
    Path("plugin.py").write_text(PLUGIN)
    Path("helper.py").write_text("ERROR = 0")
    assert etconform(*run, "--update_baseline").status == 0
    assert "1 of them are done already" in etconform(*run, "--resume").output

    Path("helper.py").write_text("ERROR = 10")
    ran = etconform(*run, "--resume")
    assert ran.status == 1 and "other code (plugins), so everything runs again" in ran.output

    header, record = Path("r.jsonl").read_text().splitlines(keepends=True)
    Path("r.jsonl").write_text(header.replace('"code"', '"unknown"') + record)
    ran = etconform(*run, "--resume")
    assert "does not say what code made it" in ran.output and "done already" not in ran.output


def test_shards_merge_and_runs_are_compared_without_torch(etconform):
    for index in (1, 2):
        assert etconform(*RUN, f"--shard={index}/2", f"--results={index}.jsonl").status == 0
    lonely = etconform("report", "1.jsonl", "--csv=m.csv")
    assert lonely.status == 1 and "Shard 2 of 2 is missing" in lonely.output
    assert "Shard 2 of 2 is missing" in Path("m.csv").read_text()
    assert etconform("report", "1.jsonl", "--html=1.jsonl").status == 2

    def without_torch(*words):
        script = (
            "import sys; sys.modules['torch'] = None; "
            "from etconform.tools.cli.app import main; main()"
        )
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", script, *words]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    planted = Path("2.jsonl").read_text().replace('"result": "SUCCESS"', '"result": "CRASH"', 1)
    Path("2.jsonl").write_text(planted)
    outputs = ("--html=m.html", "--markdown=m.md", "--csv=m.csv")
    merged = without_torch("report", "1.jsonl", "2.jsonl", *outputs)
    assert (merged.returncode, merged.stderr) == (0, "")
    assert "3 passed, 1 failed, 0 skipped, of 4" in Path("m.md").read_text()
    assert "operators/relu" in Path("m.html").read_text()
    assert len(list(csv.DictReader(Path("m.csv").read_text().splitlines(keepends=True)))) == 4

    assert without_torch("diff", "1.jsonl", "1.jsonl").returncode == 0
    header, first, second = map(json.loads, Path("1.jsonl").read_text().splitlines())
    records = (header, {**first, "result": "SKIPPED"}, second)
    Path("new.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    changed = without_torch("diff", "1.jsonl", "new.jsonl")
    assert changed.returncode == 1 and "NO LONGER RUN: 1\n  operators/abs" in changed.stdout
