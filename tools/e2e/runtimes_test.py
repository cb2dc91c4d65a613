"""--runtime and --keep_alive, on real runtimes. Another environment is ours, less some parts."""

import importlib.util
import json
import re
import shlex
import sys
from pathlib import Path

import psutil
import pytest

from etconform.harness import machine
from etconform.harness.executors import schemas, served
from etconform.harness.processors import releases

CASE = """
import torch
def model(): return lambda x: {}
def inputs(): return (torch.linspace(-1, 1, 24).reshape(1, 2, 3, 4).to({}),)
"""
# Runs our script as an older environment would, with these faults, and notes each start.
OLD = """#!{python}
import os, runpy, sys, time
if "-c" in sys.argv:
    sys.exit(print("1.2.3+abc", os.stat(sys.argv[0]).st_mtime_ns, sep="\\n"))
assert "-E" in sys.argv
with open("starts", "a") as file:
    print(os.getpid(), file=file)
script = runpy.run_path(sys.argv[2])
session, value = script["Session"], script["_value"]
describe, load, call = session._describe, session._load, session._call

def lesser(self, folder):
    describe(self, folder)
    listed = (folder / "device.txt").read_text()
    (folder / "device.txt").write_text(listed.replace("kernel aten::erf.out", ""))

def loading(self, folder):
    load(self, folder)
    if b"aten::erf" in (folder / "program.pte").read_bytes():
        raise script["Refused"]("error 0x14")

def calling(self, folder):
    call(self, folder)
    program = (folder / "program.pte").read_bytes()
    if b"aten::cos" in program:
        (folder / "output.0.bin").write_bytes((folder / "input.0.bin").read_bytes())
    if b"aten::sin" in program:
        os.abort()
    if b"aten::tan" in program:
        time.sleep(600)

session._describe, session._load, session._call = lesser, loading, calling
script["main"](1)
"""
OLDS_NAME = "1.2.3+abc in old"
# Answers each request with a shell's `case`, and notes each start.
SERVER = """
echo $$ >> starts
while read -r verb folder; do
  case $verb in {} esac
  echo "etconform: 0"
done
"""
ECHOES = "call) tail -n 1 $folder/call.txt > $folder/output.txt;;"


def case(name, body, to="torch.float32"):
    Path(f"{name}.py").write_text(CASE.format(body, to))
    return f"{name}.py"


def results():
    _, *records = map(json.loads, Path("r.jsonl").read_text().splitlines())
    return {(record["case"], record["runtime"]): record for record in records}


def starts():
    pids = list(map(int, Path("starts").read_text().split()))
    alive = [pid for pid in pids if psutil.pid_exists(pid)]
    assert all(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE for pid in alive)
    return len(pids)


@pytest.fixture
def old(etconform):
    (python := Path("old/bin/python")).parent.mkdir(parents=True)
    python.write_text(OLD.format(python=sys.executable))
    python.chmod(0o755)
    return "old"


@pytest.fixture
def check(etconform):
    flags = ["--results=r.jsonl", "-j1", "--explore=off", "--faults=off"]
    return lambda *words: etconform("check", *words, *flags)


def test_each_runtime_has_a_column_and_one_process(check, old):
    files = [
        case("wrong", "x.cos()"),
        case("dies", "x.sin()"),
        case("lacks", "x.erf()"),
        case("kinds", "(x > 0, x.to(torch.bfloat16), x.sum(), x[:, :0], x.argmax(1))"),
        case("laid_out", "x.neg()", "memory_format=torch.channels_last"),
    ]
    ours = machine.version("executorch")
    ran = check("-lportable", "--runtime", old, ours, *files)
    found = results()
    assert {r["result"] for (_, runtime), r in found.items() if runtime == ours} == {"SUCCESS"}
    assert {name: r["result"] for (name, runtime), r in found.items() if runtime != ours} == {
        "wrong": "OUTPUT_MISMATCH_FAIL",
        "dies": "CRASH",
        "lacks": "PTE_LOAD_FAIL",
        "kinds": "SUCCESS",
        "laid_out": "SUCCESS",
    }, ran.output
    assert "executorch 1.2.3+abc lacks the kernel aten::erf.out" in ran.output
    assert found["dies", OLDS_NAME]["signal"] == "SIGABRT"
    assert f"--runtime={Path('old/bin/python').absolute()}" in found["wrong", OLDS_NAME]["rerun"]
    assert ran.status == 1 and "disagree on 3 of the cases" in ran.output and starts() == 1


def test_a_hang_in_another_runtime_costs_one_result(check, old):
    files = [case("hangs", "x.tan()"), case("next", "x + 1")]
    check(*files, "-lportable", "--runtime", old, "--timeout=20")
    assert [result["result"] for result in results().values()] == ["TIMEOUT", "SUCCESS"]
    assert starts() == 2


def test_a_backend_that_another_runtime_lacks_is_named(check):
    ran = check(case("m", "x + x"), "-lvulkan", "--runtime", sys.executable)
    assert ran.status == 1 and "lacks the backend VulkanBackend" in ran.output, ran.output


def test_a_command_is_kept_alive_between_cases(check):
    server = shlex.join([sys.executable, str(served.SCRIPT)])
    command = shlex.join(["sh", "-c", f'echo $$ >> starts; exec {server} "$1"', "sh"])
    files = [case(f"m{number}", f"x * {number}") for number in (2, 3, 4)]
    ran = check(*files, "-lxnnpack", "--keep_alive", "--executor_command", command)
    # The first start asks for its device.
    assert (ran.status, starts()) == (0, 2), ran.output
    assert {result["platform"] for result in results().values()} == {machine.platform_name()}


@pytest.mark.parametrize(
    ("answers", "status", "words"),
    [
        ("", 2, "reply came with no output.txt"),
        ("call) exit 0;;", 2, "it ended with no reply"),
        ("call) kill -SEGV $$;;", 1, "killed by SIGSEGV"),
        ("load) echo no room; echo etconform: 10; continue;;", 1, "no room"),
        ("call) echo no luck; printf etconform:; echo ' 11'; continue;;", 1, "no luck"),
        ("reset) echo no phone; exit 3;;", 2, "did not start to serve: no phone"),
        (f"{ECHOES} unload) kill -SEGV $$;;", 1, "killed by SIGSEGV"),
        ("load) echo feature dot > $folder/device.txt;;", 2, "one line such as `platform"),
    ],
)
def test_what_becomes_of_a_command_that_is_kept_alive(check, answers, status, words):
    command = shlex.join(["sh", "-c", SERVER.format(answers)])
    ran = check(case("m", "x + 1"), "-lportable", "--keep_alive", "--executor_command", command)
    assert ran.status == status and words in ran.output and starts(), ran.output


def test_a_slow_start_is_no_part_of_a_cases_time(check, etconform):
    assert check(case("m", "x * 1"), "-lportable", "--artifact_dir=bundle").status == 0
    command = shlex.join(["sh", "-c", f"sleep 4; {SERVER.format(ECHOES)}"])
    ran = etconform(
        "replay", "bundle", "--keep_alive", "--executor_command", command, "--timeout=3"
    )
    assert ran.status == 0, ran.output


def test_a_run_on_a_build_is_not_taken_for_one_on_another(etconform, old):
    Path("mine").mkdir()
    case("mine/m", "x.cos()")
    words = ["run", "./mine", "-lportable", "-j1", "--faults=off", "--explore=off"]
    stored = [*words, "--results=r.jsonl", "--resume", "--runtime", old]
    assert etconform(*stored).status == 1
    assert "done already" in etconform(*stored).output
    Path(old, "bin/python").touch()
    assert "done already" not in etconform(*stored).output
    for again in ([*words, "--failed=r.jsonl"], ["triage", "r.jsonl", "mine"]):
        ran = etconform(*again)
        assert ran.status == 2 and "give it with --runtime" in ran.output, ran.output


@pytest.mark.parametrize("option", ["weight_cache_enabld=false", "NoBackend.key=1"])
def test_an_option_that_another_runtime_lacks_is_refused(check, option):
    flags = ["-lxnnpack", f"--runtime={sys.executable}", f"--runtime_option={option}"]
    ran = check(case("m", "x + x"), *flags)
    assert ran.status == 2 and " has no " in ran.output, ran.output


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--runtime 1.4", "'1.4' is neither"),
        ("--runtime /bin/false", "is not a Python that has ExecuTorch"),
        ("--runtime 1.4.1 --processor cortex-a76", "goes with none of"),
        ("--keep_alive", "is for an --executor_command"),
    ],
)
def test_wrong_use(check, flags, words):
    ran = check(case("m", "x + 1"), "-lportable", *flags.split())
    assert ran.status == 2 and words in ran.output, ran.output


def test_a_release_gets_the_torch_that_it_was_built_with():
    assert releases.requirements("1.4.1") == ["executorch==1.4.1", "torch==2.13.*"]
    assert releases.requirements("1.6.0") == ["executorch==1.6.0"]


def test_what_an_older_schema_lacks_is_named(tmp_path):
    ours = next(iter(importlib.util.find_spec("executorch").submodule_search_locations))
    for path in Path(ours).glob("backends/xnnpack/serialization/*.fbs"):
        (theirs := tmp_path / path.relative_to(ours)).parent.mkdir(parents=True, exist_ok=True)
        theirs.write_text(re.sub(r".*XNNSigmoid.*", "", path.read_text()))
    assert schemas.lacking([tmp_path], "XnnpackBackend") == ["XNNSigmoid"]
    assert schemas.lacking([tmp_path], "VulkanBackend") == []
