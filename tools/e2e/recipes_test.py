"""The commands, on recipes."""

import subprocess
import sys
from pathlib import Path

import pytest

from etconform.tools.driver import catalog

ADDMM = """
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(32, 8)
        self.weight, self.bias = (torch.nn.Parameter(torch.randn(s)) for s in ((8, 8), (8,)))
    def forward(self, x):
        return torch.addmm(self.bias, self.layer(x).relu(), self.weight, alpha=2).sigmoid()
def model(): return Model()
def inputs(): return (torch.randn(8, 32),)
"""
INT4 = "xnnpack_torchao_int8da_int4w_per_tensor"


def test_the_suite_and_the_recipes_go_together_by_default():
    flows = catalog.Flows()
    assert {flow.backend for flow in flows.meant_for("recipes")} == {"recipes"}
    for suite in ("operators", None):
        assert {"portable", "xnnpack"} <= (backends := {f.backend for f in flows.meant_for(suite)})
        assert "recipes" not in backends


def test_recipes_is_a_backend_too_and_gives_way_to_a_users_flow(etconform):
    Path("mine.py").write_text("from etconform import Flow\nFLOWS = [Flow('xnnpack_fp32')]")
    assert catalog.Flows([Path("mine.py")]).by_name["xnnpack_fp32"].backend == "mine"
    ran = etconform("run", "operators", "-b", "recipes", "--flow_option=a=b")
    assert ran.status == 2 and "unknown ios-arm64-coreml-fp32 option" in ran.output


@pytest.mark.parametrize("flow", ["xnnpack_fp32", "xnnpack_pt2e_int8_dynamic_per_channel", INT4])
def test_compare_names_the_culprit(etconform, flow):
    Path("case.py").write_text(ADDMM)
    ran = etconform("compare", "case.py", "-l", flow)
    assert ran.status == 1, ran.output
    assert "First culprit: #2 aten::addmm" in ran.output


def test_a_reduced_case_runs_by_itself(etconform):
    Path("case.py").write_text(ADDMM)
    assert etconform("reduce", "case.py", "-l", "xnnpack_fp32", "--minutes=0.05").status == 0
    ran = subprocess.run([sys.executable, "repro.py"], capture_output=True, text=True)
    assert "Tensor-likes are not close" in ran.stderr
