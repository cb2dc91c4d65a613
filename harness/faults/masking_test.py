"""`keep_out` and `guard`, as an export script uses them."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn

from etconform.harness.errors import UsageError
from etconform.harness.segments.network import Network
from etconform.harness.stages import lower, operator_graph
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import export_module
from etconform.tools.api.guarding import guard, keep_out

X = torch.ones(2, 4)


def method(*layers, x=X):
    module = nn.Sequential(*layers).requires_grad_(False)
    return export_module(module, InputSet("example", (x,)), None)


def left_out(programs, partitioner):
    by_method = partitioner if isinstance(partitioner, dict) else [partitioner]
    edge = to_edge_transform_and_lower(programs, partitioner=by_method)
    return set(lower.delegation_of(edge).undelegated)


def keeping(*names):
    return keep_out(XnnpackPartitioner(), names)


def test_an_unknown_name_is_refused_each_time():
    program, partitioner = method(nn.Tanh(), nn.Sigmoid()).program, keeping("tanh", "sigmod")
    for tried in (partitioner, partitioner, keeping("tanh", "sigmod")):
        with pytest.raises(UsageError, match=r"^[^\n]*named 'sigmod'\. Nearest: 'sigmoid'[^\n]*$"):
            left_out(program, tried)


def test_a_name_need_be_in_only_one_method():
    def programs():
        return {"first": method(nn.Sigmoid()).program, "second": method(nn.Tanh()).program}

    assert left_out(programs(), keeping("tanh")) == {"aten::tanh"}
    assert left_out(programs(), {name: [keeping("tanh")] for name in programs()}) == {"aten::tanh"}
    with pytest.raises(UsageError, match="'relu'"):
        left_out(programs(), keeping("relu"))


def test_a_second_export_may_lack_the_name():
    partitioner = keeping("tanh")
    assert left_out(method(nn.Tanh()).program, partitioner) == {"aten::tanh"}
    assert left_out(method(nn.Sigmoid()).program, partitioner) == set()


def test_a_cut_copy_inherits_the_choice_and_need_not_have_the_name():
    whole = method(*(layer for _ in range(26) for layer in (nn.Linear(4, 4), nn.Tanh())))
    assert left_out(whole.program, keeping("tanh_25")) == {"aten::tanh"}
    network, found = Network(whole), []
    for piece in network.severed(network.cuts):
        program = torch.export.export(piece.module, tuple(X.clone() for _ in piece.takes))
        assert "tanh_25" not in {node.name for node in program.graph.nodes}
        found.append(left_out(program, keeping("tanh_25")))
    assert found == [set(), {"aten::tanh"}]


def test_a_part_that_compare_lowers_need_not_have_the_name():
    part = method(nn.Sigmoid())
    operator_graph.tag(part)
    assert left_out(part.program, keeping("tanh")) == set()


def test_the_guard_keeps_a_known_fault_out(caplog):
    x = torch.randn(1, 3, 2, 5)
    whole = method(nn.Conv2d(3, 4, 1), nn.Softmax(-1), x=x)
    assert left_out(whole.program, XnnpackPartitioner()) == set()
    edge = to_edge_transform_and_lower(whole.program, partitioner=[guard(XnnpackPartitioner())])
    delegation = lower.delegation_of(edge)
    assert set(delegation.undelegated) == {"aten::_softmax"}
    assert "aten::convolution" in delegation.delegated
    assert "keeps softmax in 1 out of the delegate: softmax_wrong_axis" in caplog.text
    program = Runtime.get().load_program(edge.to_executorch().buffer)
    torch.testing.assert_close(program.load_method("forward").execute([x]), [whole.module(x)])
