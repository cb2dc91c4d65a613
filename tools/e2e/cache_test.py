"""A stale program would be a false pass, so most of these change something behind the store."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASE = """
import torch
def model(): return lambda x: torch.tanh(x) + 1
def inputs(): return (torch.linspace(-1, 1, 6),)
"""
# Its pass is wrong as soon as any of the things that it consults says so.
PLUGIN = """
import importlib.util, os, pathlib, subprocess
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
import early

def lower(exported):
    from executorch.exir import to_edge
    import late, installed, torch
    answers = [
        "right",
        early.PASS,
        late.PASS,
        installed.PASS,
        os.environ.get("MY_PASS", "right"),
        pathlib.Path("pass.txt").read_text(),
        "wrong" if importlib.util.find_spec("optional") else "right",
        "wrong" if os.path.exists("switch") else "right",
        subprocess.check_output(["sh", "tool/compile.sh"], text=True).strip(),
    ]
    program = exported["forward"].program
    for node in program.graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default):
        node.target = torch.ops.aten.sin.default if "wrong" in answers else node.target
    program.graph_module.recompile()
    return to_edge(program)

class Runtime(PythonRuntime):
    def load(self, program):
        loaded, error = super().load(program), int(pathlib.Path("runtime.txt").read_text())
        return lambda method, inputs: [output + error for output in loaded(method, inputs)]

FLOWS = [Flow("mine", lower=lower, executor=Runtime())]
"""
FILES = {
    "case.py": CASE,
    "plugin.py": PLUGIN,
    "early.py": 'PASS = "right"',
    "late.py": 'PASS = "right"',
    "checkout/installed.py": 'PASS = "right"',
    "pass.txt": "right",
    "runtime.txt": "0",
    "tool/compile.sh": ". tool/part.sh",
    "tool/part.sh": "echo right",
}
CHECK = ("check", "case.py", "--plugin=plugin.py", "-l", "mine", "--cache=store", "--faults=off")
PASSED, WRONG = "SUCCESS_UNDELEGATED", "OUTPUT_MISMATCH_FAIL"


@pytest.fixture
def check(etconform, monkeypatch):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    # As an editable install does.
    monkeypatch.syspath_prepend(Path("checkout").absolute())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(*more):
        ran = etconform(*CHECK, "--results=r.jsonl", *more)
        assert ran.status in (0, 1), ran.output
        [result] = ran.results().values()
        return result["result"], result["cached"]

    assert run() == (PASSED, False)
    return run


def spoil(name):
    path = Path(name)
    times = path.stat() if path.exists() else None
    path.write_text(path.read_text().replace("right", "wrong", 1) if times else "")
    if times:
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    "name",
    ["plugin.py", "early.py", "late.py", "checkout/installed.py", "pass.txt", "tool/part.sh",
     "optional.py", "switch"],
)  # fmt: skip
def test_an_edit_is_seen_though_it_keeps_the_size_and_the_time(check, name):
    assert check() == (PASSED, True)
    spoil(name)
    assert check() == (WRONG, False)


def test_a_variable_the_seed_and_the_case_are_in_the_key(check, monkeypatch):
    assert check("--seed=1") == (PASSED, False)
    Path("case.py").write_text(CASE.replace("+ 1", "+ 2"))
    assert check() == (PASSED, False)
    monkeypatch.setenv("MY_PASS", "wrong")
    assert check() == (WRONG, False)


def test_a_stored_program_is_run_and_judged_afresh(check):
    Path("runtime.txt").write_text("1")
    assert check() == (WRONG, True)
    Path("runtime.txt").write_text("0")
    assert check() == (PASSED, True)


@pytest.mark.parametrize("files", ["programs/*/program.pte", "entries/*", "dependencies/*"])
def test_a_damaged_entry_is_made_again(check, files):
    for path in Path("store").glob(files):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert [check(), check()] == [(PASSED, False), (PASSED, True)]


def test_the_size_is_capped_and_other_files_stay(check):
    Path("store/programs/notes.txt").write_text("mine")
    check("--cache_size=0.00001")
    files = [path for path in Path("store").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 0.00001 * 2**30 + len("mine")
    assert Path("store/programs/notes.txt") in files
    assert check() == (PASSED, False)


def test_two_runs_share_a_folder(tmp_path):
    command = [sys.executable, "-m", "etconform.tools.cli", "run", "-l", "xnnpack", "-j1"]
    command += ["-f", "^operators/(add|mul|relu)$", "--cache=store"]
    runs = [subprocess.Popen([*command, f"-r={n}.csv"], cwd=tmp_path) for n in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    subprocess.run([*command, "--results=r.jsonl"], cwd=tmp_path, check=True)
    assert (tmp_path / "r.jsonl").read_text().count('"cached": true') == 3
