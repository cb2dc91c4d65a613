"""Faults that the budget of a deep network's output hides, on the real runtime."""

import copy
import ctypes
import dataclasses

import pytest
import torch
from executorch.exir import to_edge, to_edge_transform_and_lower
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result
from etconform.harness.running import runner
from etconform.harness.segments.network import Network
from etconform.harness.settings import Settings
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import export_module
from etconform.harness.stats import Agreement
from etconform.harness.verdict.precision import BFLOAT16, FLOAT16

XNNPACK, DYNAMIC_INT8, STATIC_INT8, _, FOUR_BITS = FLOWS
QUICK = Settings(blame=False)


class Residual(nn.Module):
    """Each layer adds little to the output."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(32, 32) for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = x + layer(x).relu() / 64
        return x


def half():
    return Case(Residual().half(), [torch.randn(8, 32).half()])


def misreading(name):
    def lower(exported):
        """Makes the weight larger in every program that has it."""
        program = exported["forward"].program
        program.state_dict[name] = nn.Parameter(program.state_dict[name] * 1.05)
        return to_edge_transform_and_lower(program, partitioner=XNNPACK.partitioners())

    return dataclasses.replace(XNNPACK, lower=lower)


@dataclasses.dataclass(frozen=True)
class Spoiling(PythonRuntime):
    """Changes the outputs of the uncut program, or those of its cut copies."""

    uncut: object = list
    cut: object = list

    def load(self, program):
        loaded = super().load(program)
        change = self.cut if program.calls[0].leaves()[1:] else self.uncut
        return lambda method, inputs: change(loaded(method, inputs))


def test_a_layer_is_not_cut_from_its_norm_or_its_activation():
    block = nn.Sequential(nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2), nn.ReLU(inplace=True))
    model = nn.Sequential(block, nn.Identity(), nn.Linear(2, 3), nn.LayerNorm(3)).eval()
    network = Network(export_module(model, InputSet("only", (torch.ones(1, 2, 2, 2),)), None))
    [piece] = network.severed(network.cuts)
    modules = [value.segment.modules for value in piece.gives.values()]
    assert modules == [["0.0", "0.1", "0.2"], ["2"], ["3"]]


def test_a_fault_that_the_output_hides_is_named(run):
    flow = misreading("layers.1.weight")
    off = run(flow, Settings(segments=False), case=half)["case"]
    assert (off.result, off.weak) == (Outcome.SUCCESS, True)
    result = run(flow, QUICK, case=half)["case"]
    [wrong] = result.segments.wrong
    assert result.failing_sets == {"inputs": Outcome.OUTPUT_MISMATCH_FAIL}
    assert wrong.operators == ["aten::linear", "aten::relu"] and "layers.1" in wrong.modules
    assert wrong.sources[0].startswith(__file__) and str(wrong) in result.error
    assert Result.from_json(result.to_json()) == result


@pytest.mark.parametrize("flow", [DYNAMIC_INT8, STATIC_INT8], ids=lambda flow: flow.name)
def test_a_right_network_passes_sharply(run, flow):
    result = run(flow, case=lambda: Case(Residual(), [torch.randn(8, 32)]))["case"]
    assert (result.result, result.weak) == (Outcome.SUCCESS, False), result.segments
    assert result.segments.count > 3 and result.segments.agreement == Agreement.EXACT


def test_an_outlier_does_not_hide_a_fault_within_one_step(run):
    def outlying():
        model = nn.Sequential(nn.Linear(32, 32), nn.Linear(32, 24))
        model[1].bias.data[0] = 80
        return Case(model, [torch.randn(16, 32)])

    def lower(exported):
        """Drops one input of the second layer."""
        program = copy.deepcopy(exported["forward"].program)
        for name, weight in program.state_dict.items():
            if (weight.shape, weight.dtype) == ((24, 32), torch.int8):
                program.state_dict[name] = weight.index_fill(1, torch.tensor(0), 0)
        return to_edge_transform_and_lower(program, partitioner=XNNPACK.partitioners())

    right = run(STATIC_INT8, case=outlying)["case"]
    assert (right.result, right.weak) == (Outcome.SUCCESS, False), right.error
    flow = dataclasses.replace(STATIC_INT8, lower=lower)
    blunt = run(dataclasses.replace(flow, requantizes_exactly=False), QUICK, case=outlying)["case"]
    assert blunt.result == Outcome.SUCCESS, blunt.error
    found = run(flow, QUICK, case=outlying)["case"].segments
    assert [wrong.modules for wrong in found.wrong] == [["1"]], found


def test_a_rounding_that_fusing_leaves_out_is_no_fault(run):
    class Clamped(nn.Sequential):
        def forward(self, x):
            return self[1](self[0](x).clamp(-0.2, 0.3))

    def case():
        return Case(Clamped(nn.Linear(32, 32), nn.Linear(32, 32)), [3 * torch.randn(16, 32)])

    result = run(STATIC_INT8, QUICK, case=case)["case"]
    assert result.result == Outcome.SUCCESS, result.error
    assert result.segments.agreement != Agreement.EXACT


@pytest.mark.parametrize("is_right", [True, False])
def test_a_users_float32_model_is_cut_unless_it_is_very_near(is_right):
    """The declared precision makes the budget of its output wide, as depth does."""
    flow = XNNPACK if is_right else misreading("layers.1.weight")
    case = NamedCase("m", lambda: Case(Residual(), [torch.rand(8, 32) + 1]), is_users=True)
    [result] = runner.run([case], dataclasses.replace(flow, precision=FLOAT16), QUICK)
    assert (result.result.passed, result.weak) == (is_right, False)
    assert result.segments is None if is_right else result.check == "segments", result.error


def test_float32_needs_no_segments(run):
    result = run(XNNPACK, case=lambda: Case(Residual(), [torch.randn(8, 32)]))["case"]
    assert (result.result, result.weak, result.segments) == (Outcome.SUCCESS, False, None)


def test_state_and_dynamic_shapes_are_cut_too(run):
    class Remembering(Residual):
        def __init__(self):
            super().__init__()
            self.register_buffer("last", torch.zeros(32))

        def forward(self, x):
            y = super().forward(x + self.last)
            self.last.copy_(y[0])
            return y.view(x.shape[0], 2, 16)

    def case():
        first, *more = ([torch.randn(rows, 32).half()] for rows in (4, 2, 4))
        shapes = [{0: torch.export.Dim("rows", max=8)}]
        return Case(Remembering().half(), first, {}, shapes, more)

    result = run(XNNPACK, case=case)["case"]
    assert (result.result, result.weak) == (Outcome.SUCCESS, False), result.segments


class Counting(Residual):
    """Its methods share a buffer, which adds little to the output."""

    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(32))

    def add(self, x):
        self.total.add_(self.layers[0](x).sum(0))

    def forward(self, x):
        return super().forward(x + self.total / 2**27)


def counting():
    x, y = torch.randn(2, 8, 32)
    calls = [("add", [x]), ("forward", [y]), ("add", [y]), ("forward", [x])]
    return Case(Counting(), (), calls=calls)


def test_a_dynamic_size_that_equals_a_fixed_one_stays_dynamic(run):
    class Heads(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(32, 32), nn.Linear(4, 4)
            self.register_buffer("calls", torch.zeros((), dtype=torch.half))

        def forward(self, x):
            heads = (self.first(x) * x).view(-1, 8, 4).exp().transpose(0, 1)
            return self.second(heads.sin() + heads * self.calls.add_(1))

    first, second = ([torch.randn(rows, 32).half()] for rows in (8, 3))
    shapes = [{0: torch.export.Dim("rows", max=9)}]
    result = run(XNNPACK, case=lambda: Case(Heads().half(), first, {}, shapes, [second]))["case"]
    assert (result.result, result.segments.doubt) == (Outcome.SUCCESS, ""), result.error


def test_methods_that_share_state_are_tied_on_every_call(run):
    result = run(FOUR_BITS, case=counting)["case"]
    assert (result.result, result.weak) == (Outcome.SUCCESS, False), result.error


@dataclasses.dataclass(frozen=True)
class Forgetting(PythonRuntime):
    def load(self, program):
        loaded, made = super().load(program), []

        def call(method, inputs):
            made.append(method)
            return [None] if (method, len(made)) == ("add", 3) else loaded(method, inputs)

        return call


def test_state_that_is_lost_in_a_later_call_is_no_sharp_pass(run):
    flow = dataclasses.replace(FOUR_BITS, executor=Forgetting())
    assert run(flow, Settings(segments=False), case=counting)["case"].result.passed
    result = run(flow, QUICK, case=counting)["case"]
    assert result.segments.agreement == Agreement.UNEXPLAINED and result.weak


def test_a_deep_network_is_tied_through_its_pieces(run):
    def deep():
        layers = [nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(26)]
        return Case(nn.Sequential(*layers).half(), [torch.randn(2, 8).half()])

    case = deep()
    network = Network(export_module(case.model, InputSet("only", tuple(case.inputs)), None))
    assert [len(piece.gives) for piece in network.severed(network.cuts)] == [13, 13]
    assert run(XNNPACK, case=deep)["case"].segments.agreement == Agreement.EXACT


def test_an_apps_own_export_is_cut_with_its_partitioner(run):
    def export(module, inputs):
        edge = to_edge(torch.export.export(module, inputs))
        return edge.to_backend(*XNNPACK.partitioners()).to_executorch()

    result = run(Flow("export", export=export), case=half)["case"]
    assert (result.result, result.weak) == (Outcome.SUCCESS, False), result.segments


def test_a_fault_of_the_uncut_program_alone_fails(run):
    """It computes far better than it declares, so the budget of its output has room to spare."""
    executor = Spoiling(uncut=lambda outputs: [outputs[0] * 1.028])
    flow = dataclasses.replace(XNNPACK, executor=executor, precision=BFLOAT16)
    result = run(flow, QUICK, case=lambda: Case(Residual(), [torch.randn(8, 32)]))["case"]
    assert result.outputs[0].budget_used < 1
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL and "the uncut program" in result.error


def one_bit_off(output):
    output.view(torch.int16)[0, 0] += 1
    return output


def test_a_death_in_a_cut_copy_is_a_crash(run):
    executor = Spoiling(cut=lambda outputs: ctypes.string_at(0))
    result = run(dataclasses.replace(XNNPACK, executor=executor), QUICK, case=half)["case"]
    assert (result.result, result.stage, result.signal) == (Outcome.CRASH, "segments", "SIGSEGV")


@pytest.mark.parametrize(
    ("executor", "doubt"),
    [
        (Spoiling(cut=lambda outputs: [output * 2 for output in outputs]), "only a cut copy"),
        (Spoiling(uncut=lambda outputs: [one_bit_off(outputs[0])]), "differs from its segments"),
    ],
)
def test_what_was_not_established_leaves_the_pass_weak(run, executor, doubt):
    result = run(dataclasses.replace(XNNPACK, executor=executor), QUICK, case=half)["case"]
    assert (result.result, result.stage, result.weak) == (Outcome.SUCCESS, "compare", True)
    assert doubt in result.segments.doubt
