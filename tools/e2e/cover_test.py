"""`run --cover` counts what the cases ran, in whichever process, and nothing else."""

import sqlite3
from pathlib import Path

import coverage
import pytest

BACKEND = """
import os
NAME = "imported"
def look(manager):
    graph = str(manager.exported_program().graph)
    if "convolution" in graph:
        seen = "warm-up"
    if "tanh" in graph:
        seen = "case"
    if "sigmoid" in graph:
        seen = "exit"
        os._exit(3)
    if "floor" in graph:
        seen = "crash"
        os.environ["CRASH"] = "1"
    return manager
"""
PLUGIN = """
import os
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from mine import backend
class Runtime(PythonRuntime):
    def load(self, program):
        return os.abort() if "CRASH" in os.environ else super().load(program)
FLOWS = [Flow("mine", list, transform=backend.look, executor=Runtime())]
"""
RUN = ("run", "operators", "--plugin=flows.py", "-lmine", "-j1", "--results=r.jsonl")


@pytest.fixture
def package(etconform):
    Path("mine/test").mkdir(parents=True)
    Path("mine/backend.py").write_text(BACKEND)
    Path("mine/unused.py").write_text("A = 1\n")
    Path("mine/test/test_it.py").write_text("B = 1\n")
    Path("flows.py").write_text(PLUGIN)


def _marks_reached(path):
    data = coverage.CoverageData(path)
    data.read()
    lines = {Path(file).name: data.lines(file) for file in data.measured_files()}
    assert data.has_arcs() and lines.keys() == {"backend.py", "unused.py"}
    assert not lines["unused.py"]
    ran = [BACKEND.splitlines()[number - 1] for number in lines["backend.py"]]
    return {line.split('"')[1] for line in ran if ' = "' in line and "CRASH" not in line}


def test_it_counts_imports_and_dead_workers_but_not_the_warm_up(etconform, package):
    ran = etconform(*RUN, "--cover=mine", "-f^operators/(tanh|sigmoid|floor)$")
    assert _marks_reached(".coverage") == {"imported", "case", "exit", "crash"}
    outcomes = {case.partition("/")[2]: result["result"] for case, result in ran.results().items()}
    assert outcomes == {"tanh": "SUCCESS_UNDELEGATED", "sigmoid": "CRASH", "floor": "CRASH"}
    assert "mine/unused.py" in ran.output and "TOTAL" in ran.output

    # Its own file is replaced, and not added to.
    assert etconform(*RUN, "--cover=mine", "-f^operators/abs$").status == 0
    assert _marks_reached(".coverage") == {"imported"}


def test_a_batch_stays_whole(etconform, package):
    ran = etconform(*RUN, "--cover=mine", "--pack=2", "-f^operators/(abs|tanh)$")
    assert ran.status == 0, ran.output
    assert _marks_reached(".coverage") == {"imported", "case"}


def test_spawned_workers_count(etconform, package):
    flags = "--start_method=spawn", "--cover_file=data", "-f^operators/tanh$"
    assert etconform(*RUN, "--cover=mine", *flags).status == 0
    assert _marks_reached("data") == {"imported", "case"}


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--cover=mine.absent"], "no Python package or module named 'mine.absent'"),
        (["--cover=../mine"], "no Python package"),
        (["--cover=mine", "--cache=kept"], "Leave out --cache"),
        (["--cover=mine", "--cover_file=r.jsonl"], "uses it for something else"),
        (["--cover_file=data"], "needs --cover"),
        (["--cover=mine"], ".coverage exists already"),
    ],
)
def test_wrong_use(etconform, package, flags, message):
    with sqlite3.connect(".coverage") as database:
        database.execute("create table theirs (a)")
    before = Path(".coverage").read_bytes()
    ran = etconform(*RUN, *flags)
    assert ran.status == 2 and message in ran.output
    assert Path(".coverage").read_bytes() == before
