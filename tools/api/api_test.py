"""The Python API, and the pytest plugin on top of it."""

import csv
import ctypes
import json
import os
import subprocess
import sys
import threading

import pytest
import torch

import etconform
from etconform import Flow, Outcome, UsageError
from etconform.harness.executor import PythonRuntime
from etconform.harness.shortcut import Shortcut

X = (torch.linspace(-1, 1, 6).view(2, 3),)


def test_a_module_of_the_callers_own():
    class Scaled(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x) * 2

    # A fork of this process could hang after that.
    torch.set_num_threads(2)
    torch.rand(512, 512).square().sum()
    model, shapes = Scaled(3, 4), torch.export.ShapesCollection()
    shapes[X[0]] = {0: torch.export.Dim("batch", max=8)}
    state = torch.get_rng_state()
    result = etconform.assert_conforms(
        model, X, dynamic_shapes=shapes, more_inputs=[(torch.ones(5, 3),)], random_inputs=1
    )
    assert (result.case, result.result, len(result.input_sets)) == ("Scaled", Outcome.SUCCESS, 3)
    assert model.training and model.weight.requires_grad
    assert torch.equal(state, torch.get_rng_state())


def test_calls_of_an_exported_program_through_the_callers_export():
    def export(module, inputs):
        from executorch.exir import to_edge

        return to_edge(torch.export.export(module, inputs))

    program = torch.export.export(torch.nn.Linear(3, 2), X)
    result = etconform.assert_conforms(program, calls=[("forward", X)] * 2, export=export)
    assert (result.flow, len(result.input_sets)) == ("export", 2)
    with pytest.raises(UsageError, match="list of methods and their inputs"):
        etconform.check(program, calls=[X])


def test_only_a_pass_conforms():
    class Wrong(PythonRuntime):
        def load(self, program):
            loaded = super().load(program)
            return lambda method, inputs: [output + 1 for output in loaded(method, inputs)]

    with pytest.raises(AssertionError, match="over budget"):
        etconform.assert_conforms(torch.nn.ReLU(), X, Flow("wrong", executor=Wrong()))
    with pytest.raises(AssertionError, match="random numbers"):
        etconform.assert_conforms(lambda x: x + torch.rand(3), X, explore=False)
    with pytest.raises(AssertionError, match="lowered, not run"):
        etconform.assert_conforms(torch.nn.ReLU(), X, Flow("idle", executor=None))


def test_a_crash_is_a_result():
    class Crashes(PythonRuntime):
        def load(self, program):
            ctypes.string_at(0)

    result = etconform.check(torch.nn.ReLU(), X, Flow("crashes", executor=Crashes()))
    assert (result.result, result.signal, result.stage) == (Outcome.CRASH, "SIGSEGV", "load")


def test_stock_has_a_process_that_took_no_shortcut():
    class Telling(PythonRuntime):
        def why_not(self):
            return f"taken: {os.environ.get('PLANTED_SHORTCUT')}"

    digest_of_nothing = Shortcut(print, (), ()).digest()
    planted = Shortcut(lambda: os.environ.update(PLANTED_SHORTCUT="yes"), (), [digest_of_nothing])
    flow = Flow("telling", executor=Telling(), shortcuts=[planted])
    told = [etconform.check(torch.nn.ReLU(), X, flow, stock=stock).error for stock in (False, True)]
    assert told == ["taken: yes", "taken: None"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((X[0],), "in a tuple"), ((X, "xnpack"), "Did you mean"), (((threading.Lock(),),), "send")],
)
def test_wrong_use(arguments, message):
    with pytest.raises(UsageError, match=message):
        etconform.check(torch.nn.ReLU(), *arguments)


PLUGIN = """
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class WrongOnMatrices(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        return lambda method, inputs: [o + (o.dim() == 2) for o in loaded(method, inputs)]

FLOWS = [Flow(name, executor=WrongOnMatrices()) for name in ("first", "second")]
"""
BACKEND_TESTS = """
import pytest, torch

@pytest.mark.parametrize("x", [torch.ones(3), torch.ones(3, 3)])
def test_neg(test_runner, x):
    test_runner.lower_and_run_model(torch.nn.ReLU(), (torch.randn(4),))
    test_runner.lower_and_run_model(torch.neg, (x,))

def test_not_checked(test_runner):
    test_runner.lower_and_run_model(lambda x: x + torch.rand(4), (torch.randn(4),))
"""


@pytest.fixture
def run_pytest(tmp_path):
    def run(source, *flags):
        (tmp_path / "test_it.py").write_text(source)
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = {**os.environ, "PYTHONPATH": paths, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-p", "etconform.tools.pytest_plugin", *flags]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return ran.stdout + ran.stderr

    return run


def test_the_fixture_passes_fails_and_skips(run_pytest, tmp_path):
    reports = ("--etconform_results=r.jsonl", "--etconform_report=r.csv")
    (tmp_path / "planted.py").write_text(PLUGIN)
    flags = ("--etconform_plugin=planted.py", "--etconform_stock")
    flags += ("-m", "flow_second", "--strict-markers", "--import-mode=importlib")
    output = run_pytest(BACKEND_TESTS, *flags, *reports, "-p", "xdist.plugin", "-n1")
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "FAILED test_it.py::test_neg[second-x1]" in output
    header, *records = map(json.loads, (tmp_path / "r.jsonl").read_text().splitlines())
    assert header["planned"] == len({record["case"] for record in records}) == 5
    assert header["stock"] and records[3]["rerun"].endswith("planted.py --etconform_stock")
    # The flows that were collected before this one do not count.
    assert records[3]["case"] == "test_it.py::test_neg[subtest=1,x=#1]"
    with (tmp_path / "r.csv").open(newline="") as file:
        rows = [(row["Params"], row["Subtest"], row["Result"]) for row in csv.DictReader(file)]
    assert rows[2:4] == [('{"x": "#1"}', "0", "Pass"), ('{"x": "#1"}', "1", "Fail")]


def test_markers_select_a_backends_flows(run_pytest):
    source = "def test_it(test_runner): pass"
    output = run_pytest(source, "-m", "backend_coreml and not flow_coreml_mil", "--co", "-q")
    assert [line for line in output.splitlines() if "::" in line] == [
        f"test_it.py::test_it[coreml{kind}]" for kind in ("", "_fp32", "_ios15", "_static_int8")
    ]
    marked = f"import pytest\n@pytest.mark.flow_portable\n{source}"
    assert "test_it[portable]\n\n1 test" in run_pytest(marked, "--strict-markers", "--co", "-q")
    assert "Did you mean 'xnnpack'" in run_pytest(source, "--etconform_flow=xnpack")


def test_other_tests_do_not_pay_for_it(run_pytest):
    source = """
import sys
def test_it():
    ours = {name for name in sys.modules if name.startswith(("etconform", "torch", "numpy"))}
    assert ours == {"etconform", "etconform.tools", "etconform.tools.pytest_plugin"}
"""
    assert "1 passed" in run_pytest(source)
