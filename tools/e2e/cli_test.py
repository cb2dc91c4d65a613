import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

COMMAND = [sys.executable, "-m", "etconform.tools.cli"]
CASE = """
import torch
def model(): return torch.nn.{layer}
def inputs(): return (torch.linspace(-1, 1, 6).view(2, 3),)
"""
RELU = CASE.format(layer="ReLU()")
HANGS = RELU + "def kwargs():\n    open('hanging', 'w').close(); __import__('time').sleep(600)\n"

# A backend of the user's, whose state is read from a file so that a test can break and mend it.
PLUGIN = """
import pathlib
from etconform.backends.xnnpack.flows import partitioners
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow, Missing

STATE = pathlib.Path("state").read_text()

class Runtime(PythonRuntime):
    def load(self, program):
        if STATE == "refuses":
            raise RuntimeError("no")
        loaded = super().load(program)
        return lambda method, inputs: [o + (STATE == "wrong") for o in loaded(method, inputs)]

FLOWS = [
    Flow("mine", list if STATE == "idle" else partitioners, executor=Runtime()),
    Flow("absent", missing=lambda: Missing("no SDK", "Install it.")),
    Flow("faulty", missing=lambda: 1 / 0),
    Flow("lowers", executor=None),
]
"""


def write(**files):
    for name, text in files.items():
        Path(name if name == "state" else f"{name}.py").write_text(text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run operator -l xnnpack", "unknown suite 'operator'. Did you mean 'operators'?"),
        ("run -l xnpack", "unknown flow 'xnpack'. Did you mean 'xnnpack'?"),
        ("run -b portabel", "Did you mean 'portable'?"),
        ("run -l xnnpack -f (", "bad regex"),
        ("run -l xnnpack -f nothing_is_called_this", "selects no case"),
        ("run -l xnnpack --tier smoke -f alpha=2.5", "Add --tier full"),
        ("list -f operators/abs[batch=empty]", "It is a regex"),
        ("run -l xnnpack -r absent/report.csv", "cannot write absent/report.csv"),
        ("run -l xnnpack --results .", "it is a folder"),
        ("run -l xnnpack --seed -1", "a seed is"),
        ("run -l xnnpack -j 0", "not between"),
        ("run -l xnnpack --timeout nan", "not between"),
        ("run -l xnnpack --flow_option speed=1", "unknown xnnpack option 'speed'"),
        ("run -l xnnpack --flow_option per_op_mode=3", "true or false"),
        ("run -l absent --plugin plugin.py", "flow absent is missing: no SDK. Install it."),
        ("run -l faulty --plugin plugin.py", "plugin.py:19: ZeroDivisionError"),
        ("run --plugin relu.py", "must define FLOWS"),
        ("check relu.py other/relu.py", "would share the case id"),
        ("check relu.py -l portable -r relu.py", "uses it for something else"),
        ("check relu.py --pte absent.pte", "cannot read absent.pte"),
        ("check -l portable", "at least one case file"),
    ],
)
def test_wrong_use_is_named_before_anything_runs(etconform, arguments, message):
    write(relu=RELU, plugin=PLUGIN, state="right")
    ran = etconform(*arguments.split())
    assert ran.status == 2
    assert message in ran.output
    assert not Path("backend_test_report.csv").exists()
    assert Path("relu.py").read_text() == RELU


def test_a_broken_case_file_does_not_stop_the_others(etconform):
    write(good=RELU, syntax="def (", imports="import absent_library", empty="", exits="exit(0)")
    files = [f"{name}.py" for name in ("absent", "syntax", "imports", "empty", "exits", "good")]
    ran = etconform("check", "-l", "portable", *files, "--results=r.jsonl")
    results = ran.results()
    assert ran.status == 2
    assert results.pop("good")["input_sets"] == {"inputs": "SUCCESS"}
    assert [(r["result"], r["blame"]) for r in results.values()] == [("UNKNOWN_FAIL", "case")] * 5
    for cause in ("does not exist", "SyntaxError", "absent_library", "does not define model()"):
        assert cause in ran.output
    assert "Traceback" not in ran.output


def test_check_fails_on_a_case_that_it_could_not_check(etconform):
    write(rejected=CASE.format(layer="Linear(9, 9)"))
    assert etconform("check", "rejected.py", "-l", "portable").status == 1


def test_a_case_file_brings_its_own_flow(etconform):
    flow = "def flow():\n    from etconform.harness.flow import Flow\n    return Flow('own')\n"
    write(relu=RELU + flow)
    ran = etconform("check", "relu.py", "--results=r.jsonl", "--random_inputs=2")
    assert (ran.status, ran.results()["relu"]["flow"]) == (0, "own")
    assert len(ran.results()["relu"]["input_sets"]) == 3


def test_a_users_program_is_judged_against_the_case(etconform):
    import torch
    from executorch.exir import to_edge

    program = to_edge(torch.export.export(torch.nn.ReLU(), (torch.ones(2, 3),))).to_executorch()
    Path("relu.pte").write_bytes(program.buffer)
    Path("cut.pte").write_bytes(program.buffer[:200])
    write(relu=RELU, tanh=CASE.format(layer="Tanh()"))

    def outcome(case, pte):
        ran = etconform("check", f"{case}.py", "--pte", pte, "--results=r.jsonl")
        return ran.status, ran.results()[case]["result"]

    assert outcome("relu", "relu.pte") == (0, "SUCCESS")
    assert outcome("tanh", "relu.pte") == (1, "OUTPUT_MISMATCH_FAIL")
    assert outcome("relu", "cut.pte") == (2, "UNKNOWN_FAIL")


def test_the_gate_fails_on_every_kind_of_difference(etconform):
    def run(state, *flags):
        write(state=state)
        return etconform("run", "-l", "mine", "--plugin=plugin.py", "-f", "^operators/neg$", *flags)

    def verdict(state):
        ran = run(state, "--results=r.jsonl")
        return ran.status, ran.results()["operators/neg"]["standing"]

    write(plugin=PLUGIN)
    assert run("right", "--update_baseline").status == 0
    assert verdict("right") == (0, "as expected")
    assert verdict("idle") == (1, "lost delegation")
    assert verdict("wrong") == (1, "new failure")
    rerun = shlex.split(run("wrong").output.partition("rerun it:")[2].splitlines()[0])
    assert "0 passed, 1 failed, 0 skipped, of 1" in etconform(*rerun[1:]).output
    assert run("wrong", "--update_baseline").status == 0
    assert verdict("wrong") == (0, "as expected")
    assert verdict("refuses") == (1, "changed failure")
    assert verdict("right") == (1, "fixed")
    with Path("baselines/operators.mine.txt").open("a") as file:
        file.write("what is this\n")
    damaged = run("right")
    assert damaged.status == 2
    assert "operators.mine.txt:12: damaged" in damaged.output


def test_suites_run_together_and_shards_make_up_the_whole(etconform):
    def run(*flags):
        pattern = r"^operators/(abs|neg)$|^patterns/residual\[dtype=float16\]$"
        arguments = ["run", "-l", "portable", "operators", "patterns", "-f", pattern, *flags]
        results = etconform(*arguments, "--results=r.jsonl").results()
        return {case: (r["result"], r["outputs"], r["pte_sha256"]) for case, r in results.items()}

    whole, first, second = run("-j2"), run("--shard=1/2", "-j1"), run("--shard=2/2")
    assert len(whole) == len(first) + len(second) == 3
    assert whole == first | second


NEG = ("run", "--plugin=plugin.py", "-f", "^operators/neg$")


def test_require_run(etconform):
    write(plugin=PLUGIN, state="wrong", relu=RELU)
    check = ("check", "relu.py", "--plugin=plugin.py", "-l", "lowers")
    assert etconform(*check, "--artifact_dir=b", "--lower_only").status == 0
    for words in (check, ("replay", "b", "--plugin=plugin.py")):
        ran = etconform(*words, "--require_run")
        assert ran.status == 1
        assert "--require_run: 1 case only lowered, such as relu on lowers: nothing" in ran.output
    ran = etconform(*NEG, "-l", "mine", "--update_baseline", "--require_run")
    assert ran.status == 1 and "--require_run: no case passed: 1 failed" in ran.output
    assert etconform(*NEG, "-l", "portable", "--require_run").status == 0
    for flags, status in (([], 0), (["--require_run"], 1)):
        ran = etconform(*NEG, "-l", "mine", "--shard=2/2", *flags)
        assert ran.status == status and "shard 2/2 is empty" in ran.output


def test_an_empty_filter_still_finds_stale_entries(etconform):
    write(plugin=PLUGIN, state="wrong")
    etconform(*NEG, "-l", "mine", "--update_baseline")
    baseline = Path("baselines/operators.mine.txt")
    baseline.write_text(baseline.read_text().replace("operators/neg", "operators/gone"))
    write(state="right")
    ran = etconform(*NEG, "-l", "mine", "-f", "", "--tier=smoke", "--shard=1/40")
    assert ran.status == 1 and "GONE  operators/gone" in ran.output


def test_the_offered_commands_work_on_paths_that_look_like_flags(etconform):
    def offered(ran, label):
        return shlex.split(ran.output.partition(label)[2].splitlines()[0])[1:]

    write(**{"-dash": RELU, "-plugin": PLUGIN, "state": "wrong"})
    Path("-known").mkdir()
    ran = etconform("check", "./-dash.py", "--plugin=-plugin.py", "-l", "mine", "--artifact_dir=-b")
    assert offered(ran, "shrink it:")[:2] == ["reduce", "./-dash.py"]
    replayed = etconform("replay", "./-b", "--plugin=-plugin.py", "--baseline_dir=-known")
    assert "--baseline_dir=-known" in offered(replayed, "rerun it:")
    for first in (ran, replayed):
        assert "0 passed, 1 failed" in etconform(*offered(first, "rerun it:")).output


def test_an_ascii_terminal(tmp_path):
    plugin = 'from etconform.harness.flow import *\nFLOWS = [Flow("caf\\xe9", executor=None)]'
    (tmp_path / "plugin.py").write_text(plugin)
    command = [*COMMAND, "flows", "--plugin=plugin.py", "-b", "plugin"]
    ascii_only = {**environment(), "PYTHONIOENCODING": "ascii"}
    ran = subprocess.run(command, cwd=tmp_path, env=ascii_only, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr, ran.stdout.split()[0]) == (0, "", r"caf\xe9")


def test_list_and_flows(etconform):
    write(plugin=PLUGIN, state="right")
    assert len(etconform("list", "--tier=smoke").output.splitlines()) == 40
    lines = etconform("flows", "--plugin=plugin.py", "-l", "xnnpack", "absent").output.splitlines()
    assert [line.split(None, 2) for line in lines] == [
        ["xnnpack", "xnnpack", "runs"],
        ["absent", "plugin", "missing  no SDK. Install it."],
    ]


def test_help_imports_no_torch():
    program = "import sys, etconform.tools.cli.app as c; c.parser(); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True, env=environment())


def environment():
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_whole_reports_and_no_orphan(tmp_path, stop):
    (tmp_path / "first.py").write_text(RELU)
    (tmp_path / "hangs.py").write_text(HANGS)
    flags = ["-l", "portable", "-j1", "-r", "r.csv", "--results", "r.jsonl"]
    command = [*COMMAND, "check", "first.py", "hangs.py", *flags]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        # On a slow machine, it also says how long it has run.
        lines = (line for line in process.stdout if not line.startswith(b"[0"))
        assert b"seed 0" in next(lines)
        assert next(lines) == b"[1/2] first  portable  success\n"
        while not (tmp_path / "hanging").exists():
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        output = process.stdout.read()
    _, alive = psutil.wait_procs(family, timeout=5)
    assert len(family) == 2
    assert all(member.status() == psutil.STATUS_ZOMBIE for member in alive)
    header, result = map(json.loads, (tmp_path / "r.jsonl").read_text().splitlines())
    assert (header["planned"], result["case"]) == (2, "first")
    if stop != signal.SIGKILL:
        assert process.returncode == 128 + stop
        assert b"cut short" in output and b"Traceback" not in output
        rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
        assert [row["Result"] for row in rows] == ["Pass", "Fail"]


def test_the_command_imports_no_numpy_before_it_limits_threads():
    code = "import sys, etconform.tools.cli.app; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
