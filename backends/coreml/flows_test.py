import gc

import coremltools as ct
import pytest
import torch
from executorch.backends.apple.coreml.compiler import CoreMLBackend

from etconform.backends.coreml import flows, mil_function
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import Outcome
from etconform.harness.settings import Settings

# Each conversion ends with a full collection, which would visit all that was imported.
gc.freeze()

FLOWS = {flow.name: flow for flow in flows.FLOWS}


def run(case, flow="coreml_mil", **options):
    return run_case(NamedCase("case", lambda: case), FLOWS[flow].ready(options), Settings())


def convolution():
    layers = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3, padding=1), torch.nn.ReLU())
    return Case(layers, [tensor((1, 2, 5, 5))])


def test_options_reach_the_compile_specs():
    options = {"compute_unit": "cpu_and_ne", "minimum_deployment_target": "iOS18"}
    [partitioner] = FLOWS["coreml_fp32"].ready(options).partitioners()
    specs = partitioner.delegation_spec.compile_specs
    assert CoreMLBackend.compute_unit_from_compile_specs(specs) == ct.ComputeUnit.CPU_AND_NE
    assert CoreMLBackend.min_deployment_target_from_compile_specs(specs) == ct.target.iOS18
    assert CoreMLBackend.model_compute_precision_from_compile_specs(specs) == ct.precision.FLOAT32


def test_skipped_operators_stay_undelegated():
    case = Case(lambda x: x.sigmoid().relu(), [tensor((2, 3))])
    result = run(case, skip_ops="aten.exp.default,aten.relu.default")
    assert (result.delegated_ops, result.undelegated_ops) == (
        {"aten::sigmoid": 1},
        {"aten::relu": 1},
    )


@pytest.mark.parametrize(
    ("flow", "option", "value"),
    [
        ("coreml", "compute_unit", "tpu"),
        ("coreml", "minimum_deployment_target", "iOS14"),
        ("coreml_static_int8", "minimum_deployment_target", "iOS16"),
    ],
)
def test_a_bad_option_is_wrong_use(flow, option, value):
    with pytest.raises(UsageError, match=f"{option} is one of"):
        FLOWS[flow].ready({option: value})


@pytest.mark.skipif(not FLOWS["coreml"].why_only_lowers(), reason="this runtime has Core ML")
def test_without_core_ml_a_case_is_only_lowered():
    result = run(convolution(), "coreml")
    assert (result.result, result.partitions) == (Outcome.LOWERED_ONLY, ["CoreMLBackend"])


def test_a_right_conversion_passes_and_names_what_ran_it():
    result = run(convolution())
    assert result.result == Outcome.SUCCESS
    assert "not Apple's runtime" in result.executor


def test_a_wrong_conversion_is_a_mismatch(monkeypatch):
    builder = ct.converters.mil.Builder
    monkeypatch.setattr(builder, "relu", builder.abs)
    assert run(convolution()).result == Outcome.OUTPUT_MISMATCH_FAIL


def test_an_operation_with_no_evaluation_is_only_lowered(monkeypatch):
    monkeypatch.delitem(mil_function.OPERATIONS, "conv")
    assert run(convolution()).result == Outcome.LOWERED_ONLY


def test_delegates_mix_with_portable_operators():
    result = run(Case(lambda x: torch.asinh(x * 2).sum(), [tensor((3, 4))]))
    assert result.result == Outcome.SUCCESS
    assert (len(result.partitions), result.undelegated_ops) == (2, {"aten::asinh": 1})


def test_methods_that_share_a_model_each_run_their_own_function():
    class Two(torch.nn.Module):
        def forward(self, x):
            return x + 1

        def other(self, x):
            return x * 3

    case = Case(Two(), [tensor((3,))], methods={"other": [tensor((2, 2))]})
    assert run(case, minimum_deployment_target="iOS18").result == Outcome.SUCCESS


def test_state_lasts_from_call_to_call():
    class Total(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(3))

        def forward(self, x):
            return self.total.add_(x) * 2

    case = Case(Total(), [torch.ones(3)], more_inputs=[[torch.arange(3.0)]])
    result = run(case, take_over_mutable_buffer="true")
    assert (result.result, result.undelegated_ops) == (Outcome.SUCCESS, {})
