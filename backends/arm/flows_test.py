import sysconfig

import pytest
import torch

from etconform.backends import lavapipe
from etconform.backends.arm import flows, vgf
from etconform.harness.authoring.tensors import tensor, weight
from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import CannotRun, Program
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import Outcome
from etconform.harness.settings import Settings

FLOWS = {flow.name: flow for flow in flows.FLOWS}


def run(case, flow="arm_tosa_fp"):
    FLOWS[flow].prepare()
    return run_case(NamedCase("case", lambda: case), FLOWS[flow], Settings())


def linear():
    return Case(torch.nn.Linear(4, 3), [tensor((2, 4))])


def test_average_pooling_with_ceil_mode_passes():
    result = run(Case(torch.nn.AvgPool2d(3, 2, 1, ceil_mode=True), [tensor((1, 2, 6, 6))]))
    assert (result.result, result.undelegated_ops) == (Outcome.SUCCESS, {})
    assert result.executor.startswith("TOSA reference model")


def test_the_tosa_graph_is_what_runs():
    # In eager, the delegate's own graph would give infinity.
    result = run(Case(torch.relu, [torch.tensor([1.0, torch.inf])]))
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL


def test_delegates_mix_with_other_operators():
    result = run(Case(lambda x: torch.atan2(x + x, x).abs().topk(4)[0] * x, [torch.randn(2, 4)]))
    assert result.result.passed and result.partitions
    assert len(result.partitions) > 1


def test_channels_last_crosses_the_boundary():
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert run(Case(torch.nn.Conv2d(3, 2, 1), [x])).result == Outcome.SUCCESS


def test_dynamic_shapes_run():
    shapes = [{0: torch.export.Dim("batch", min=2, max=8)}]
    case = Case(
        torch.nn.ReLU(),
        [torch.randn(3, 4)],
        dynamic_shapes=shapes,
        more_inputs=[[torch.randn(5, 4)]],
    )
    assert run(case).result == Outcome.SUCCESS


def test_a_result_that_tosa_leaves_open_is_a_failure():
    result = run(Case(torch.sqrt, [torch.tensor([-1.0, 4.0])]))
    assert result.result == Outcome.PTE_RUN_FAIL
    assert "TOSA_UNPREDICTABLE: OpPow" in result.signature


def test_an_invalid_graph_starts_no_debugger(monkeypatch, capfd):
    # So that this fails, and does not hang, if the model does look for gdb.
    monkeypatch.setenv("PATH", "")
    result = run(Case(lambda x: x + x, [torch.zeros(0, 4)]))
    assert result.result == Outcome.PTE_RUN_FAIL
    assert "invalid shape" in result.signature
    assert "Attaching debugger" not in capfd.readouterr().err


def test_a_program_file_alone_is_not_run(tmp_path):
    with pytest.raises(CannotRun):
        FLOWS["arm_tosa_fp"].executor.load(Program(tmp_path / "model.pte", ["forward"]))


def test_int8_runs_on_the_reference_model():
    assert run(linear(), "arm_tosa_int").result == Outcome.SUCCESS


@pytest.mark.parametrize("flow", ["arm_ethos_u55", "arm_ethos_u85"])
def test_ethos_u_is_judged_on_the_tosa_that_vela_gets(flow):
    result = run(linear(), flow)
    assert (result.result, result.partitions) == (Outcome.SUCCESS, ["EthosUBackend"])
    assert "handed to Vela" in result.executor


def test_an_activation_that_is_lost_before_vela_is_seen():
    def joined(x, kernel):
        return torch.cat([x, torch.nn.functional.hardtanh(torch.conv2d(x, kernel), 0, 6)], -1)

    case = Case(joined, [tensor((1, 3, 5, 5)), weight(tensor((3, 3, 1, 1)))])
    assert run(case, "arm_ethos_u55").result == Outcome.OUTPUT_MISMATCH_FAIL


@pytest.mark.skipif(bool(vgf.missing()), reason=str(vgf.missing()))
def test_vgf_runs_on_lavapipe():
    result = run(linear(), "arm_vgf_fp")
    assert (result.result, result.partitions) == (Outcome.SUCCESS, ["VgfBackend"])


def test_vgf_names_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    assert "model-converter" in vgf.missing().reason
    (tmp_path / "model-converter").touch()
    monkeypatch.setenv(lavapipe.PREFIX_VARIABLE, str(tmp_path))
    assert "mesa-lavapipe" in vgf.missing().cure
