"""Every kind of death, in real child processes."""

import contextlib
import ctypes
import dataclasses
import os
import subprocess
import sys
import time

import psutil
import pytest
import torch

from etconform.harness.case import Case
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import NO_DELEGATE
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.settings import Settings


def segfault():
    ctypes.string_at(0)


def hang():
    time.sleep(600)


def eat_memory():
    hoard = []
    while len(hoard) < 40:
        hoard.append(b"x" * 100_000_000)
        time.sleep(0.02)


def healthy():
    return Case(torch.neg, [torch.ones(2)])


def doomed(death):
    def build():
        os.write(2, b"native last words\n")
        death()

    return build


@pytest.mark.parametrize(
    ("death", "limits", "outcome", "signal", "cause"),
    [
        (segfault, {}, Outcome.CRASH, "SIGSEGV", "killed by SIGSEGV"),
        (os.abort, {}, Outcome.CRASH, "SIGABRT", "killed by SIGABRT"),
        (lambda: os._exit(0), {}, Outcome.CRASH, None, "exited with status 0"),
        (hang, {"timeout": 8}, Outcome.TIMEOUT, "SIGKILL", "timed out"),
        (eat_memory, {"memory_limit": 2}, Outcome.CRASH, "SIGKILL", "memory limit"),
    ],
)
def test_a_death_costs_one_result(run, death, limits, outcome, signal, cause):
    results = run(settings=Settings(**limits), before=healthy, dies=doomed(death), after=healthy)
    dead = results.pop("dies")
    assert (dead.result, dead.signal, dead.stage) == (outcome, signal, Stage.BUILD)
    assert cause in dead.error
    assert "native last words" in dead.log
    assert [result.result for result in results.values()] == [Outcome.SUCCESS] * 2


class DiesIn(PythonRuntime):
    def __init__(self, stage):
        super().__init__()
        object.__setattr__(self, "stage", stage)

    def load(self, program):
        if self.stage == Stage.LOAD:
            segfault()
        calls = iter([super().load(program), lambda *_: segfault()])
        return lambda method, inputs: next(calls)(method, inputs)


def dies_while_exporting(x):
    if torch.compiler.is_exporting():
        segfault()
    return -x


@pytest.mark.parametrize(
    ("stage", "model", "changes", "blame"),
    [
        (Stage.REFERENCE, lambda x: segfault(), {}, Blame.CASE),
        (Stage.EXPORT, dies_while_exporting, {}, Blame.EXPORT),
        (Stage.QUANTIZE, torch.neg, {"quantizer": segfault}, Blame.QUANTIZER),
        (Stage.LOWER, torch.neg, {"partitioners": segfault}, Blame.BACKEND),
        (Stage.SERIALIZE, torch.neg, {"serialize": lambda _: segfault()}, Blame.EXPORT),
        (Stage.LOAD, torch.neg, {"executor": DiesIn(Stage.LOAD)}, Blame.PORTABLE),
        (Stage.RUN, torch.neg, {"executor": DiesIn(Stage.RUN)}, Blame.PORTABLE),
    ],
)
def test_a_crash_is_pinned_to_its_stage(run, stage, model, changes, blame):
    case = Case(model, [torch.ones(2)], more_inputs=[[torch.zeros(2)]])
    result = run(dataclasses.replace(NO_DELEGATE, **changes), case=lambda: case)["case"]
    assert (result.result, result.stage, result.blame) == (Outcome.CRASH, stage, blame)
    if stage == Stage.RUN:
        assert result.input_sets == {"inputs": "SUCCESS", "more_inputs[0]": "CRASH"}


def test_a_backend_that_dies_in_the_warm_up_still_gets_its_results(run):
    results = run(dataclasses.replace(NO_DELEGATE, partitioners=segfault), a=healthy, b=healthy)
    assert [(r.result, r.stage) for r in results.values()] == [(Outcome.CRASH, Stage.LOWER)] * 2


def test_a_flow_that_cannot_start_breaks_every_case(run):
    flow = dataclasses.replace(NO_DELEGATE, prepare=lambda: __import__("absent_vendor_sdk"))
    results = run(flow, a=healthy, b=healthy)
    assert [r.broken and "absent_vendor_sdk" in r.error for r in results.values()] == [True, True]


def test_a_timeout_ends_all_that_the_case_started(run, tmp_path):
    def build():
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
        pids = [subprocess.Popen(sleeper, start_new_session=new).pid for new in (False, True)]
        (tmp_path / "pids").write_text(" ".join(map(str, pids)))
        hang()

    assert run(settings=Settings(timeout=3), case=build)["case"].result == Outcome.TIMEOUT
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    time.sleep(0.5)
    assert all(
        psutil.Process(p).status() == psutil.STATUS_ZOMBIE for p in pids if psutil.pid_exists(p)
    )


def has_ended(pid_file):
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid_file.read_text()))
        psutil.wait_procs([process], timeout=1)
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    "ending", [lambda: None, segfault, lambda: os.kill(os.getppid(), 9) or hang()]
)
def test_a_daemon_does_not_outlive_its_case_or_its_flows_process(run, tmp_path, ending):
    def build():
        daemon = ["sh", "-c", 'sleep 600 & echo $! > "$0"', tmp_path / "pid"]
        subprocess.run(daemon, start_new_session=True, env={"PATH": os.defpath}, check=True)
        ending()
        return healthy()

    run(case=build)
    assert has_ended(tmp_path / "pid")


def test_the_memory_limit_counts_children(run):
    def build():
        subprocess.run([sys.executable, "-c", "b = b'x' * 2**31; __import__('time').sleep(60)"])

    assert "memory limit" in run(settings=Settings(memory_limit=2), case=build)["case"].error


def test_a_case_cannot_change_the_next(run):
    def vandal():
        torch.neg = torch.abs
        torch.set_default_dtype(torch.float64)
        return healthy()

    alone = run(case=healthy)["case"]
    assert run(vandal=vandal, case=healthy)["case"].pte_sha256 == alone.pte_sha256


def test_a_spawned_worker_is_kept_until_a_case_spoils_it(run, tmp_path):
    def case(then=lambda: None):
        def build():
            with (tmp_path / "workers").open("a") as file:
                print(os.getpid(), file=file)
            then()
            return Case(torch.neg, [torch.ones(2)])

        return build

    def patch():
        torch.tanh = torch.sin

    def fail_in_company():
        assert (tmp_path / "workers").read_text().split().count(str(os.getpid())) == 1

    cases = {"a": case(), "patch": case(patch), "b": case(), "shy": case(fail_in_company)}
    results = run(settings=Settings(start_method="spawn"), **cases)
    workers = (tmp_path / "workers").read_text().split()
    assert list(map(workers.index, workers)) == [0, 0, 2, 2, 4]
    assert {name for name, result in results.items() if not result.result.passed} == {"shy"}
    assert results["shy"].company == ["b"]
