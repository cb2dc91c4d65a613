import pytest
import torch
from executorch.backends.xnnpack.partition.graphs import sdpa
from executorch.exir import to_edge
from executorch.exir.pass_base import ExportPass

from etconform.backends.xnnpack import shortcuts


@pytest.fixture(scope="module")
def module():
    if not all(shortcut.take() for shortcut in shortcuts.SHORTCUTS):
        pytest.skip("the shortcuts do not know this release")
    program = torch.export.export(torch.nn.Tanh(), (torch.ones(2),))
    return to_edge(program).exported_program().graph_module


def test_a_pass_with_a_plugins_hook_is_not_idle(module, monkeypatch):
    assert ExportPass()(module).graph_module is module
    seen, stock = [], ExportPass.call_operator
    monkeypatch.setattr(ExportPass, "call_operator", lambda *call: seen.append(1) or stock(*call))
    assert ExportPass()(module).graph_module is not module and seen == [1]


def test_with_a_cases_decomposition_every_pattern_is_tried(module, monkeypatch):
    asked = []
    monkeypatch.setattr(sdpa, "get_graphs", lambda: asked.append(1) or [])
    call = shortcuts._unless_absent(
        "absent", lambda *_: sdpa.get_graphs(), sdpa, "get_graphs", list
    )
    call(None, module)
    assert not asked
    key = torch.ops.aten._safe_softmax.default
    monkeypatch.setitem(torch._decomp.decomposition_table, key, lambda x, dim: x.softmax(dim))
    call(None, module)
    assert asked
