"""Models that come exported or quantized, and lowerings that the user wrote."""

import dataclasses

import pytest
import torch
from executorch.exir import ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportPass
from torch import nn
from torchao import quantization as ao
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import Case
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.result import Blame, Outcome

XNNPACK, _, INT8 = FLOWS[:3]
MISMATCH = Outcome.OUTPUT_MISMATCH_FAIL
X = torch.linspace(-2, 2, 96).reshape(3, 32)


def network():
    return nn.Sequential(nn.Linear(32, 8), nn.Sigmoid())


def converted(module, inputs):
    prepared = prepare_pt2e(torch.export.export(module, inputs).module(), INT8.quantizer())
    prepared(*inputs)
    return convert_pt2e(prepared)


def four_bits():
    module, groups = nn.Sequential(nn.Embedding(9, 32), nn.Linear(32, 8)), ao.PerGroup(32)
    table = ao.IntxWeightOnlyConfig(torch.int4, granularity=groups)
    ao.quantize_(module, table, lambda layer, _: isinstance(layer, nn.Embedding))
    linear = ao.Int8DynamicActivationIntxWeightConfig(torch.int4, weight_granularity=groups)
    ao.quantize_(module, linear)
    return Case(module, [torch.tensor([[1, 8, 3]])])


def fail(*_):
    raise RuntimeError("refused")


class Off(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        return lambda *call: [output * 1.2 for output in loaded(*call)]


def test_an_exported_program_keeps_its_dynamic_shapes(run):
    def case():
        program = torch.export.export(network(), (X,), None, dynamic_shapes=[{0: rows}])
        return Case(program, [X], more_inputs=[[X[:2]]])

    rows = torch.export.Dim("rows", max=4)
    result = run(XNNPACK, case=case)["case"]
    assert result.result == Outcome.SUCCESS, result.error


def test_a_quantized_model_is_taken_as_it_is(run):
    cases = {"pt2e": lambda: Case(converted(network(), (X,)), [X]), "torchao": four_bits}
    own = {"pt2e": {"quantizer": fail}, "off": {"executor": Off()}}
    results = run(dataclasses.replace(XNNPACK, cases=own), **cases, off=four_bits)
    outcomes = {name: result.result for name, result in results.items()}
    assert outcomes == {"pt2e": Outcome.SUCCESS, "torchao": Outcome.SUCCESS, "off": MISMATCH}


class Swap(ExportPass):
    def __init__(self, old=ops.edge.aten.sigmoid.default, new=ops.edge.aten.tanh.default):
        super().__init__()
        self.swaps = {old: new}

    def call_operator(self, op, args, kwargs, meta):
        return super().call_operator(self.swaps.get(op, op), args, kwargs, meta)


class Raising(ExportPass):
    call_operator = fail


def to_xnnpack(module, inputs, *passes):
    program = torch.export.export(module, inputs)
    return to_edge_transform_and_lower(program, list(passes), XNNPACK.partitioners())


def quantizing(module, inputs, *passes):
    return to_xnnpack(converted(module, inputs), inputs, *passes).to_executorch().buffer


def saving(module, inputs):
    to_xnnpack(module, inputs).to_executorch().save("model.pte")
    return "model.pte"


def late_pass(module, inputs):
    edge = to_edge(torch.export.export(module, inputs))
    return edge.to_executorch(ExecutorchBackendConfig(passes=[Swap()]))


def own_lower(methods):
    return to_xnnpack(methods["forward"].module, (X,), Swap())


def run_each(run, flows):
    """One network on each flow, given by its fields. They share a process, to save its start."""
    return run(Flow("own", cases=flows), **dict.fromkeys(flows, lambda: Case(network(), [X])))


def test_export_may_give_any_form_of_a_program(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flows = {export.__name__: {"export": export} for export in (to_xnnpack, quantizing, saving)}
    for name, result in run_each(run, flows).items():
        assert result.result == Outcome.SUCCESS, result.error
        assert "aten::sigmoid" in result.delegated_ops
        assert (result.outputs[0].quantization_snr is not None) == (name == "quantizing")


def test_the_users_own_fault_is_told_from_the_backends(run):
    elsewhere = to_xnnpack(network(), (X,)).to_executorch().buffer
    wrong = {
        "before export": {"export": lambda m, x: to_xnnpack(m[0], x)},
        "after quantizing": {"export": lambda m, x: quantizing(m, x, Swap())},
        "in serializing": {"export": late_pass},
        "in lower": {"lower": own_lower},
        "made elsewhere": {"export": lambda m, x: elsewhere},
    }
    broken = {
        "raising": {"export": lambda m, x: to_xnnpack(m, x, Raising())},
        "no program": {"export": lambda m, x: None},
        "other inputs": {"export": lambda m, x: to_xnnpack(m, (X[:2],))},
    }
    backends = {
        "runtime": {"export": quantizing, "executor": Off()},
        "vendor": {"lower": own_lower, "backend": "acme"},
    }
    results = run_each(run, wrong | broken | backends)
    assert {name: (r.result, r.blame) for name, r in results.items()} == (
        dict.fromkeys(wrong, (MISMATCH, Blame.PIPELINE))
        | dict.fromkeys(broken, (Outcome.LOWER_FAIL, Blame.PIPELINE))
        | dict.fromkeys(backends, (MISMATCH, Blame.BACKEND))
    )
    assert not any("first guess" in result.log for result in results.values())
    assert "let model() give" in results["made elsewhere"].error
    assert results["made elsewhere"].partitions == ["XnnpackBackend"]


@pytest.mark.parametrize(
    ("source", "has_flow"),
    [
        ("def export(module, inputs): ...", True),
        ("from my_app import lower as export", True),
        ("export = my_app.lower", True),
        ("from torch.export import export", False),
        ("export = torch.export.export", False),
        ("def export(): ...", False),
    ],
)
def test_only_the_users_export_makes_a_flow(tmp_path, source, has_flow):
    (tmp_path / "case.py").write_text(source)
    assert CaseFile(tmp_path / "case.py").has_flow() == has_flow
