"""What must never pass, and what must never be blamed on a backend."""

import dataclasses
import errno
import resource
import threading

import pytest
import torch
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.diagnose import graphs
from etconform.harness.executor import STRIDED, PythonRuntime
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.result import NOT_RUN, Blame, Outcome
from etconform.harness.running import runner
from etconform.harness.scheduling import attribution
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.verdict.precision import FLOAT16

XNNPACK = FLOWS[0]
X = torch.linspace(-1, 1, 6).view(2, 3)


@dataclasses.dataclass(frozen=True)
class Changing(PythonRuntime):
    change: object = list
    strides: bool = True

    def keeps_strides(self):
        return self.strides

    def load(self, program):
        loaded = super().load(program)
        return lambda method, inputs: self.change(list(loaded(method, inputs)))


def packed(flow, count=3, **settings):
    def sample():
        return Case(torch.neg, [tensor((2, 3))], styles=[])

    cases = [NamedCase(f"sample{n}", sample, packable=True) for n in range(count)]
    return list(runner.run(cases, flow, Settings(blame=False, **settings)))


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize(
    ("changes", "outcomes"),
    [
        ({"executor": Changing(change=lambda o: [*o, o[0]])}, {"OUTPUT_MISMATCH_FAIL"}),
        ({"executor": Changing(change=lambda o: [o[0] + 1, *o[1:]])}, {"OUTPUT_MISMATCH_FAIL"}),
        ({"executor": PythonRuntime("AbsentBackend")}, {"LOWERED_ONLY"}),
        ({"partitions": ["AcmeBackend"]}, {"LOWER_FAIL"}),
        ({"cases": {"sample1": {"executor": None}}}, {"SUCCESS", "LOWERED_ONLY"}),
    ],
)
def test_a_packed_sample_gets_the_result_that_it_would_alone(changes, outcomes):
    results = packed(dataclasses.replace(NO_DELEGATE, **changes))
    assert {result.result.name for result in results} == outcomes
    assert not any(result.internal_error for result in results)


def test_a_runtime_that_lacks_the_delegate_names_those_that_it_has(run):
    flow = Flow("typo", executor=PythonRuntime("XnnpackBakend"))
    result = run(flow, case=lambda: Case(torch.neg, [X]))["case"]
    assert "XnnpackBackend" in result.error and "XnnpackBackend" not in result.signature


def test_a_set_that_was_laid_out_anew_is_not_reported_as_passed(run):
    flow = Flow("dense", executor=Changing(strides=False))
    result = run(flow, case=lambda: Case(torch.neg, [tensor((2, 3))]))["case"]
    assert (result.result, result.input_sets[STRIDED]) == (Outcome.SUCCESS, NOT_RUN)


def test_dicts_are_flattened_in_the_order_of_the_export(run):
    first, second = {"a": X, "b": X * 3}, {"b": X * 5, "a": X}
    case = Case(lambda pair: pair["a"] - pair["b"], [first], more_inputs=[[second]])
    assert run(case=lambda: case)["case"].result == Outcome.SUCCESS


def test_a_module_that_cannot_be_copied_is_judged(run):
    def case():
        module = nn.Linear(3, 2)
        module.guards = {"lock": threading.Lock()}
        return Case(module, [X])

    assert run(case=case)["case"].result == Outcome.SUCCESS


@pytest.mark.parametrize("other", [[X.T, 2], [X.double(), 2], [X, 3]])
def test_an_input_that_was_never_declared_is_the_cases_fault(run, other):
    result = run(case=lambda: Case(torch.mul, [X, 2], more_inputs=[other]))["case"]
    assert (result.result, result.blame) == (Outcome.SKIPPED, Blame.CASE)
    assert 'input set "more_inputs[0]"' in result.error


class Total(nn.Module):
    def __init__(self, start=0.0, gain=1.0):
        super().__init__()
        self.gain = gain
        self.register_buffer("total", torch.full((2, 3), start))

    def forward(self, x):
        return self.total.add_(x) * self.gain


def test_a_set_that_is_left_out_leaves_no_trace_in_the_state(run):
    def case():
        return Case(Total(gain=100.0), [tensor((2, 3))], styles=["offset", "halves"])

    result = run(Flow("half", precision=FLOAT16), case=case)["case"]
    assert result.input_sets == {"normal": "SUCCESS", "halves": "SUCCESS"}, result.error


def test_state_that_is_lost_with_no_delegate_too_is_not_the_backends_fault(run):
    def forgetful(edge):
        for name in edge.methods:
            edge.exported_program(name).state_dict["total"].zero_()
        return edge.to_executorch()

    flow = dataclasses.replace(XNNPACK, serialize=forgetful)
    result = run(flow, case=lambda: Case(Total(1.5, 2.0), [X]))["case"]
    assert (result.result, result.blame) == (Outcome.OUTPUT_MISMATCH_FAIL, Blame.PORTABLE)
    assert result.partitions and not result.undelegated_ops


def no_space():
    raise RuntimeError("cannot compile") from OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_is_a_broken_run(run):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))
        return Case(nn.Linear(3, 90), [X])

    small = run(XNNPACK, case=limited)["case"]
    full = run(Flow("full", no_space), case=lambda: Case(torch.neg, [X]))["case"]
    for result in (small, full):
        assert (result.broken, result.blame, result.internal_error) == (True, None, "")
    assert "No space left" in full.error


def planted(*_):
    raise KeyError("planted")


def test_an_exception_of_ours_is_no_ones_failure(run, monkeypatch):
    monkeypatch.setattr(prepare, "note_program", planted)
    result = run(XNNPACK, case=lambda: Case(torch.neg, [X]))["case"]
    assert (result.broken, result.blame) == (True, None) and "planted" in result.internal_error


def test_an_exception_while_placing_the_blame_is_kept(run, monkeypatch):
    monkeypatch.setattr(graphs, "_graph_is_wrong", planted)
    flow = Flow("wrong", executor=Changing(change=lambda outputs: [-outputs[0]]))
    result = run(flow, case=lambda: Case(torch.neg, [X]))["case"]
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL and "planted" in result.internal_error


@pytest.mark.usefixtures("run")
def test_an_exception_in_a_pack_is_kept(monkeypatch):
    monkeypatch.setattr(attribution, "by_outputs", planted)
    assert ["planted" in result.internal_error for result in packed(NO_DELEGATE)] == [True] * 3
