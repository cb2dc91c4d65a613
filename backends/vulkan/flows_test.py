import pytest
import torch
from executorch.backends.vulkan.patterns import fusable_patterns

from etconform.backends.vulkan import flows
from etconform.backends.vulkan.allowances import allowed
from etconform.backends.vulkan.shortcuts import SHORTCUTS
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import Outcome
from etconform.harness.settings import Settings
from etconform.harness.verdict.precision import FLOAT16

FLOAT, INT8 = flows.FLOWS


def run(flow):
    named_case = NamedCase("case", lambda: Case(torch.nn.Linear(16, 8), [tensor((2, 16))]))
    return run_case(named_case, flow, Settings())


@pytest.fixture(scope="module")
def stock():
    """The float flow's result before the shortcuts, which every test then has."""
    result = run(FLOAT)
    assert all(shortcut.take() for shortcut in SHORTCUTS)
    return result


def test_the_shortcut_changes_no_program(stock):
    assert stock.pte_sha256
    assert run(FLOAT).pte_sha256 == stock.pte_sha256
    getters = [entry.get_graphs_fn for entry in fusable_patterns.values() if entry.get_graphs_fn]
    assert getters and all(get() is get() for get in getters)


@pytest.mark.parametrize("flow", flows.FLOWS, ids=lambda flow: flow.name)
def test_a_case_passes_only_where_it_can_run(stock, flow):
    result = run(flow)
    assert result.partitions == ["VulkanBackend"]
    assert result.result == (Outcome.LOWERED_ONLY if flow.why_only_lowers() else Outcome.SUCCESS)


def test_int8_weights_reach_the_delegate(stock):
    assert any("dequantize_per_channel" in name for name in run(INT8).delegated_ops)


def test_force_fp16_changes_the_program_and_the_precision(stock):
    flow = FLOAT.ready({"force_fp16": "true"})
    assert flow.precision == allowed(FLOAT16)
    assert run(flow).pte_sha256 not in (None, stock.pte_sha256)


def test_a_bad_option_is_wrong_use():
    with pytest.raises(UsageError, match="true or false"):
        FLOAT.ready({"force_fp16": "yes"})
