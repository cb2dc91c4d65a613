"""`keep_out`, `keep_in_float` and `guard`, as an export script uses them."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import to_edge_transform_and_lower
from executorch.exir.pass_base import ExportPass
from executorch.runtime import Runtime
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e

from etconform.harness.diagnose.known_faults import suspects
from etconform.harness.errors import UsageError
from etconform.harness.faults.fault import Fault
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.segments.network import Network
from etconform.harness.stages import lower, operator_graph
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import export_module
from etconform.tools.api.guarding import guard, keep_in_float, keep_out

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


def test_a_fault_may_belong_to_several_backends(tmp_path):
    (tmp_path / "shared.py").write_text(
        '"""Wrong."""\nfrom etconform.harness.faults.fault import Fault\n'
        'FAULT = Fault(["Other", "XnnpackBackend"], [], lambda op: op.is_a("tanh"))'
    )
    program = method(nn.Tanh(), nn.Sigmoid()).program
    assert left_out(program, guard(XnnpackPartitioner(), faults=tmp_path)) == {"aten::tanh"}

    fault, failure = Fault(["A", "B"], [], bool), Result("c", "f", signature="wrong values")
    for backend, can in (("A", True), ("B", True), ("C", False)):
        failure.partitions = [backend]
        assert fault.can_give(failure) == can


def test_a_backends_quantizer_has_only_faults_that_no_partitioner_avoids():
    faults = [Fault("A", [], bool, "no", avoidable=avoidable) for avoidable in (True, False)]
    failure = Result("c", "f", Outcome.QUANTIZE_FAIL, blame=Blame.QUANTIZER, signature="no")
    failure.stage = Stage.QUANTIZE
    assert suspects(failure, faults) == faults[1:]
    failure.stage = Stage.COMPARE
    assert suspects(failure, faults) == []


class Heedless(xnnpack_quantizer.XNNPACKQuantizer):
    """Like Cortex-M's, it renames every node, and annotates what is annotated already."""

    def transform_for_annotation(self, model):
        return ExportPass()(model).graph_module

    def annotate(self, model):
        for node in model.graph.nodes:
            node.meta.pop("quantization_annotation", None)
        return super().annotate(model)


@pytest.mark.parametrize("kind", [xnnpack_quantizer.XNNPACKQuantizer, Heedless])
def test_a_node_is_kept_in_float_under_any_quantizer(kind):
    quantizer = kind().set_global(xnnpack_quantizer.get_symmetric_quantization_config())
    layers = nn.Linear(4, 4), nn.Linear(4, 4), nn.AdaptiveAvgPool2d(1)
    graph = method(*layers, x=torch.ones(1, 2, 4)).graph_module()
    prepared = prepare_pt2e(graph, keep_in_float(quantizer, ["linear_1", "adaptive_avg_pool2d"]))
    linears = [n for n in prepared.graph.nodes if n.target == torch.ops.aten.linear.default]
    # An observer is a module.
    assert [linear.args[1].op for linear in linears] == ["call_module", "get_attr"]
