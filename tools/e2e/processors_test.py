"""--processor, --threads and --memory_check, on the real runtimes."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from etconform.harness.processors.known import PROCESSORS
from etconform.harness.processors.placing import launcher
from etconform.harness.processors.toolchain import Toolchain

PLANTED = Path(__file__).absolute().with_name("testdata") / "planted_faults.c"
CASE = """
import torch
from torch import nn
import torch.nn.functional as F

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear({width}, 67).to(torch.{dtype})
        self.short = nn.Parameter(torch.randn(1))
        self.register_buffer("uninitialized", torch.zeros({width}))

    def forward(self, x): return {body}

def model(): return Net()
def inputs(): return (({draw}({shape})).to(torch.{dtype}),)
"""
COUNTING = """
from dataclasses import replace
from etconform.backends.xnnpack import flows

def partitioners():
    with open("lowerings", "a") as file:
        file.write("x")
    return flows.partitioners()

FLOWS = [replace(flows.FLOWS[0], name="counting", partitioners=partitioners)]
"""


def case(name, body, shape=(3, 37), dtype="float32", draw="torch.randn"):
    text = CASE.format(body=body, shape=shape, width=shape[-1], dtype=dtype, draw=draw)
    Path(f"{name}.py").write_text(text)
    return f"{name}.py"


def results():
    _, *records = map(json.loads, Path("r.jsonl").read_text().splitlines())
    return {(r["case"], r["processor"], r["threads"]): r for r in records}


def failures():
    return {key: r["signature"] for key, r in results().items() if "SUCCESS" not in r["result"]}


@pytest.fixture
def check(etconform):
    return lambda *words: etconform("check", *words, "-l", "xnnpack", "--results=r.jsonl", "-j1")


def planted(compiler):
    library = Path("planted.so").absolute()
    subprocess.run([compiler, "-x", "c", "-shared", "-fPIC", PLANTED, "-o", library], check=True)
    return library


def check_with_fault(fault, *words):
    """In a new process, which loads the fault before the runtime."""
    command = [sys.executable, "-m", "etconform.tools.cli", "check", *words, "-lxnnpack"]
    command.append("--results=r.jsonl")
    environment = os.environ | {"LD_PRELOAD": str(planted("cc")), "PLANTED": fault}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    return ended.stdout + ended.stderr


def test_one_lowering_runs_on_other_kernels(etconform):
    Path("plugin.py").write_text(COUNTING)
    names = ["native", "cortex-a53", "cortex-a76", "neoverse-n2", "arm-max", "x86-avx2", "x86-sse4"]
    files = [case("single", "self.linear(x)"), case("half", "self.linear(x)", dtype="float16")]
    words = ["--plugin=plugin.py", "-lcounting", "--results=r.jsonl", "-j2"]
    ran = etconform("check", *words, "--processor", *names[:-1], "X86_SSE4", *files)
    assert (ran.status, Path("lowerings").read_text()) == (0, "xx"), ran.output
    single, half = ({n: results()[c, n, 1] for n in names} for c in ("single", "half"))
    assert len({tuple(single[name]["features"]) for name in names[1:]}) == 6
    assert single["cortex-a53"]["platform"] == "linux-aarch64" != single["x86-sse4"]["platform"]
    # SSE4 has no fused multiply-add, and a Cortex-A53 no float16.
    assert single["x86-sse4"]["outputs"] != single["x86-avx2"]["outputs"]
    assert half["cortex-a76"]["outputs"][0]["snr"] < half["cortex-a53"]["outputs"][0]["snr"] - 3
    listed = etconform("processors").output
    assert all(name in listed for name in names) and "fp16arith" in listed


def test_honest_float16_passes_and_a_useless_answer_fails(check, etconform):
    files = [
        case("wide", "self.linear(x)", (4, 4096), "float16"),
        case("tiny", "F.hardswish(x)", (4, 64), "float16", "3.5e-4 * torch.rand"),
        case("softmax", "x.softmax(-1)", (1, 32000), "float16"),
        case("gram", "x.bmm(x.transpose(1, 2))", (1, 4, 8192), "float16", "torch.rand"),
    ]
    ran = check(*files, "--processor=native,cortex-a76", "--artifact_dir=bundle", "--junit=r.xml")
    useless = {(n, "cortex-a76", 1): f"a useless answer from {n}" for n in ("softmax", "gram")}
    assert (ran.status, failures()) == (1, useless), ran.output
    assert all("The cause is the processor's float16" in results()[key]["error"] for key in useless)
    assert 'classname="xnnpack on cortex-a76"' in Path("r.xml").read_text()
    assert "disagree on 2 of the cases" in ran.output
    report = etconform("report", "r.jsonl", "--markdown=r.md")
    assert "disagree on 2 of the cases" in report.output and "of 8" in report.output
    assert "| xnnpack on cortex-a76 | 4 |" in Path("r.md").read_text()
    assert etconform("replay", "bundle").status == 0
    etconform("replay", "bundle", "--results=r.jsonl", "--processor", "cortex-a53", "cortex-a76")
    assert (len(results()), failures()) == (8, useless)


@pytest.mark.parametrize(
    ("fault", "outcome"), [("short", "OUTPUT_MISMATCH_FAIL"), ("crash", "CRASH")]
)
def test_a_fault_on_arm_costs_only_its_own_results(check, monkeypatch, fault, outcome):
    tools = Toolchain("aarch64")
    tools.install()
    monkeypatch.setenv("QEMU_SET_ENV", f"LD_PRELOAD={planted(tools.compiler)},PLANTED={fault}")
    names = ["x86-sse4", "cortex-a53", "native", "cortex-a76"]
    ran = check(case("sum", "x + x.flip(0)"), "--processor", *names)
    found = [results()["sum", name, 1]["result"] for name in names]
    assert found == ["SUCCESS", outcome, "SUCCESS", outcome], ran.output


def test_a_baseline_keeps_only_a_processors_differences(etconform):
    words = ["run", "operators", "-lxnnpack", "-j1", "--baseline_dir=own"]
    words += [r"--filter=^operators/(exp|relu)$", "--processor", "native", "x86-sse4"]
    Path("own").mkdir()
    shipped = Path(__file__).absolute().parents[2] / "backends/xnnpack/baselines"
    for name in ("operators.xnnpack.txt", "operators.xnnpack@processor-x86-sse4.txt"):
        Path("own", name).write_text((shipped / name).read_text())
    assert etconform(*words).status == 0
    overlay = Path("own", name)
    overlay.write_text(overlay.read_text() + "SUCCESS_UNDELEGATED\n  operators/relu\n")
    ran = etconform(*words)
    assert (
        ran.status == 1 and "GAINED DELEGATION  operators/relu  xnnpack on x86-sse4" in ran.output
    )
    assert "--processor=x86-sse4" in ran.output


@pytest.mark.parametrize(
    ("fault", "signature"),
    [("last_thread", "wrong values from large"), ("race", "it changes between identical runs")],
)
def test_a_fault_on_several_threads_is_caught(etconform, fault, signature):
    files = [case("large", "x + x.flip(0)", (263, 509)), case("small", "x + x.flip(0)")]
    output = check_with_fault(fault, *files, "--threads", "1", "3")
    assert failures() == {("large", "native", 3): signature}, output


@pytest.mark.parametrize(
    ("fault", "signature"),
    [("one_more", "out of bounds: a write past"), ("many_more", "out of bounds: a read or write")],
)
def test_an_overrun_that_changes_no_output_is_caught(etconform, fault, signature):
    output = check_with_fault(fault, case("sum", "x + x", (3, 37)), "--memory_check")
    [found] = results().values()
    # No line tells of a wrong output.
    assert found["signature"].startswith(signature) and "\n" not in found["error"], output


def test_memory_check_finds_real_faults_and_no_others(check):
    files = [
        case("bias", "F.linear(x, self.linear.weight, self.short)"),
        case("state", "self.uninitialized.add_(x.sum(0)) * 2"),
        case("sound", "self.linear(x).view(-1).cumsum(0).sigmoid()"),
        case("writes", "x.mul_(2) + 1"),
    ]
    ran = check(*files, "--memory_check", "--processor", "native", "cortex-a76", "--threads=2")
    for name in ("native", "cortex-a76"):
        assert "out of bounds" in failures()["bias", name, 2], ran.output
        assert "nothing has written" in failures()["state", name, 2], ran.output
        blames = [results()[case, name, 2]["blame"] for case in ("bias", "state")]
        assert blames == ["backend", "portable"]
    assert len(failures()) == 4, ran.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--processor=cortex-a77"], "cortex-a76"),
        (["--threads=0"], "from 1 to 64"),
        (["--threads=many"], "from 1 to 64"),
        (["--processor=cortex-a53", "--executor_command=true"], "runs on command"),
        (["--memory_check", "--executor_command=true"], "runs on command"),
    ],
)
def test_wrong_use_is_refused(check, words, cause):
    ran = check(case("sum", "x + x"), *words)
    assert ran.status == 2 and cause in ran.output and "Traceback" not in ran.output, ran.output


def test_the_api_gives_the_worst_processors_result():
    import torch

    import etconform

    logits = torch.randn(1, 32000, generator=torch.Generator().manual_seed(0)).half()
    result = etconform.check(torch.nn.Softmax(-1), (logits,), processor=["native", "cortex-a76"])
    assert (result.processor, result.result.failed) == ("cortex-a76", True)
    assert result.elsewhere["xnnpack"] == "SUCCESS"


def test_an_arm_device_is_judged_by_what_it_reports(check, etconform):
    """The aarch64 runner under qemu stands in for a phone."""
    device = f"--executor_command={shlex.join(launcher(PROCESSORS['cortex-a76']).words)}"
    tiny = case("tiny", "F.hardswish(x)", (4, 64), "float16", "3.5e-4 * torch.rand")
    ran = check(tiny, device)
    [result] = results().values()
    assert ran.status == 0 and "fp16arith" in result["features"], ran.output
    assert result["platform"] == "linux-aarch64"
    # On x86 this loses NaN, and x86's baseline says so.
    ran = etconform("run", "operators", "-lxnnpack", "-f^operators/max_pool2d$", device)
    assert ran.status == 0 and "1 passed" in ran.output, ran.output
    assert "operators.xnnpack@processor-cortex-a76.txt" in ran.output
