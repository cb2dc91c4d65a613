"""An entry explains what its fault can do, and no more. The faults are planted in XNNPACK."""

import ctypes
from dataclasses import dataclass, replace

import pytest
import torch
from torch.nn import functional as F

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.running import runner
from etconform.harness.settings import Settings

ENTRIES = {
    "wrong_tanh": 'op.is_a("tanh"), avoidable=False',
    "steep_slope": 'op.is_a("leaky_relu"), off_by=OffBy(absolute=2e-3)',
    "shifted_layer": 'op.is_a("linear"), off_by=OffBy(steps=9)',
}
X = torch.linspace(-1, 1, 64).view(4, 16)


def plant():
    """`tanh` is sigmoid, `abs` is `neg`, a slope is 1% too steep, and int8 layers are shifted."""
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops

    aten, original = ops.edge.aten, XnnpackBackend.preprocess
    swapped = {aten.tanh.default: aten.sigmoid.default, aten.abs.default: aten.neg.default}

    def faulty(partition, specs):
        for node in partition.graph.nodes:
            node.target = swapped.get(node.target, node.target)
            if node.target is aten.leaky_relu.default:
                node.update_arg(1, node.args[1] * 1.01)
            if node.target is aten.linear.default and node.args[0].op != "placeholder":
                shift_result(node)
        return original(partition, specs)

    def shift_result(layer):
        """By as many steps as it has channels."""
        for quantize in [user for user in layer.users if "quantize" in str(user.target)]:
            quantize.update_arg(2, quantize.args[2] + layer.meta["val"].shape[-1])

    XnnpackBackend.preprocess = faulty


class Counting(torch.nn.Module):
    def __init__(self, last):
        super().__init__()
        self.total, self.last = torch.nn.Buffer(torch.ones(4, 16)), last

    def forward(self, x):
        return self.last(self.total.add_(x).tanh() - 0.5)


def dynamic(last):
    rows = {"inputs": ({0: torch.export.Dim("rows", max=4)},)}
    return Case(lambda x: last(x.tanh()), [X], dynamic_shapes=rows, more_inputs=[[X[:2]]])


def of(function):
    return lambda: Case(function, [X])


FLOAT = {
    "among right nodes": (of(lambda x: (x.neg().tanh() * x, x.relu())), ["wrong_tanh"]),
    "a fault before": (of(lambda x: x.abs().tanh()), []),
    "a fault after": (of(lambda x: x.tanh().abs()), []),
    "a fault beside": (of(lambda x: x.tanh() + x.abs()), []),
    "state": (lambda: Case(Counting(torch.neg), [X], more_inputs=[[X]]), ["wrong_tanh"]),
    "state, and a fault after": (lambda: Case(Counting(torch.abs), [X], more_inputs=[[X]]), []),
    "dynamic": (lambda: dynamic(torch.neg), ["wrong_tanh"]),
    "within its bound": (of(lambda x: F.leaky_relu(x, 0.15)), ["steep_slope"]),
    "beyond its bound": (of(lambda x: F.leaky_relu(x, 0.25)), []),
    "its error grows later": (of(lambda x: (F.leaky_relu(x, 0.15) * 90).sum(1)), ["steep_slope"]),
    "two known": (of(lambda x: F.leaky_relu(x.tanh(), 0.15)), ["steep_slope", "wrong_tanh"]),
}
INT8 = {
    "within its steps": (lambda: Case(torch.nn.Linear(16, 8), [X]), ["shifted_layer"]),
    "beyond its steps": (lambda: Case(torch.nn.Linear(16, 32), [X]), []),
}


def only_large_partitions():
    [partitioner] = FLOWS[0].partitioners()
    every = partitioner.generate_partitions
    partitioner.generate_partitions = lambda program: [
        one for one in every(program) if sum(n.op == "call_function" for n in one.nodes) > 1
    ]
    return [partitioner]


def test_a_node_that_leaves_with_a_faults_node_is_not_cleared(tmp_path):
    (tmp_path / "wrong_tanh.py").write_text(
        '"""Planted."""\nfrom etconform.harness.faults.fault import Fault\n'
        'FAULT = Fault("XnnpackBackend", [], lambda op: op.is_a("tanh"))'
    )
    flow = replace(FLOWS[0], partitioners=only_large_partitions, prepare=plant, faults=[tmp_path])
    [result] = runner.run([NamedCase("case", of(lambda x: x.tanh().abs()))], flow, Settings())
    assert result.result.failed and result.faults_sought and not result.faults


@dataclass(frozen=True)
class Crashing(PythonRuntime):
    always: bool = False

    def load(self, program):
        if self.always or self.runtime_options()["XnnpackBackend.weight_cache_enabled"]:
            ctypes.string_at(0)
        return super().load(program)


@pytest.mark.parametrize(
    ("always", "function", "faults"),
    [(False, torch.neg, ["cached"]), (True, torch.neg, []), (False, torch.abs, [])],
    ids=["gone", "still there", "wrong instead"],
)
def test_a_crash_is_known_only_if_the_options_of_its_entry_mend_it(
    tmp_path, always, function, faults
):
    (tmp_path / "cached.py").write_text(
        '"""Planted."""\nfrom etconform.harness.faults.fault import Fault\n'
        'FAULT = Fault("XnnpackBackend", [], lambda op: True, "SIGSEGV", avoidable=False,'
        ' gone_with={"XnnpackBackend.weight_cache_enabled": False})'
    )
    executor = Crashing("XnnpackBackend", options={"weight_cache_enabled": True}, always=always)
    flow = replace(FLOWS[0], executor=executor, prepare=plant, faults=[tmp_path])
    [result] = runner.run([NamedCase("case", of(function))], flow, Settings())
    assert "SIGSEGV" in result.signature and result.faults_sought and result.faults == faults


@pytest.mark.parametrize(
    ("name", "cases"),
    [("xnnpack", FLOAT), ("xnnpack_static_int8_per_tensor", INT8)],
    ids=["float", "int8"],
)
def test_a_second_fault_is_not_put_down_to_a_known_one(tmp_path, name, cases):
    for entry, fields in ENTRIES.items():
        (tmp_path / f"{entry}.py").write_text(
            '"""Planted."""\nfrom etconform.harness.faults.fault import Fault, OffBy\n'
            f'FAULT = Fault("XnnpackBackend", [], lambda op: {fields})'
        )
    [flow] = (replace(f, prepare=plant, faults=[tmp_path]) for f in FLOWS if f.name == name)
    named = [NamedCase(title, build) for title, (build, _) in cases.items()]
    results = list(runner.run(named, flow, Settings()))
    assert {(*r.kind_of_failure[2:], r.blame) for r in results} == {("wrong values", "backend")}
    assert {r.case: r.faults for r in results} == {t: faults for t, (_, faults) in cases.items()}
