import ctypes
import dataclasses

import pytest
import torch
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.tensors import Size, between, tensor, weight
from etconform.harness.case import Case
from etconform.harness.executor import CannotRun, PythonRuntime
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.result import NOT_RUN, Blame, Outcome, Stage
from etconform.harness.settings import Settings
from etconform.harness.verdict.precision import WiderBound

XNNPACK, _, INT8, *_ = FLOWS
PLAIN = between(-2, 2, strict=True)


def linear():
    return Case(nn.Linear(4, 3), [tensor((2, 4), values=PLAIN)])


def fail(*_):
    raise RuntimeError("refused")


class Tampering(PythonRuntime):
    """The real runtime, with `change` applied to the outputs of each call."""

    def __init__(self, change):
        object.__setattr__(self, "change", change)
        super().__init__()

    def load(self, program):
        loaded = super().load(program)
        return lambda method, inputs: self.change(list(loaded(method, inputs)))


class Interface(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x, scratch, *, scale, shift):
        self.total.add_(x.sum(0))
        scratch.mul_(2)
        return {"b": (x * scale, [self.total + shift["by"]]), "a": None}

    def halve(self, x):
        return x / 2


def interface():
    rows = Size("rows", 3, low=1, high=6)
    return Case(
        Interface(),
        [tensor((rows, 3), values=PLAIN), tensor((2,), values=PLAIN)],
        kwargs={"shift": {"by": tensor((3,), values=PLAIN)}, "scale": 3},
    )


def test_a_function_takes_dynamic_shapes_as_a_module_does(run):
    def case(spelt):
        shapes = spelt(torch.export.Dim("rows", max=4))
        calls = {"inputs": [torch.randn(3, 2)], "more_inputs": [[torch.randn(4, 2)]]}
        return Case(torch.neg, **calls, dynamic_shapes=shapes)

    results = run(
        XNNPACK,
        listed=lambda: case(lambda rows: [{0: rows}]),
        by_place=lambda: case(lambda rows: ((rows, None),)),
        as_one_argument=lambda: case(lambda rows: (({0: rows},),)),
    )
    assert [result.result for result in results.values()] == [Outcome.SUCCESS] * 3


def test_dynamic_shapes_keywords_nested_outputs_and_mutation(run):
    result = run(XNNPACK, case=interface)["case"]
    assert result.result.passed and result.partitions, result.error
    assert {"smallest", "between", "largest", "strided", "again"} <= set(result.input_sets)
    assert len(result.outputs) == 4  # The changed input, two tensors and None.


def test_every_method_is_run_and_counted(run):
    class Two(nn.Module):
        def forward(self, x):
            return x + x

        def other(self, x):
            return x * x + x

    result = run(
        XNNPACK, case=lambda: Case(Two(), [torch.ones(2)], methods={"other": [torch.ones(3)]})
    )
    assert result["case"].input_sets == {"inputs": "SUCCESS", "other()": "SUCCESS"}
    assert result["case"].delegated_ops == {"aten::add.Tensor": 2, "aten::mul.Tensor": 1}


def test_operators_inside_control_flow_are_counted(run):
    def branch(x):
        return torch.cond(x.sum() > 0, lambda y: y.sigmoid(), lambda y: y.cumsum(0), (x,))

    case = Case(branch, [torch.ones(3)], more_inputs=[[-torch.ones(3)]])
    result = run(XNNPACK, case=lambda: case)["case"]
    assert result.result.passed, result.error
    assert {"aten::sigmoid", "aten::cumsum"} <= {*result.delegated_ops, *result.undelegated_ops}


def test_a_mapped_function_may_return_a_bare_tensor(run):
    case = Case(lambda x: torch._higher_order_ops.map(lambda row: row * 3, x), [torch.randn(2, 4)])
    result = run(case=lambda: case)["case"]
    assert result.result == Outcome.SUCCESS, result.error


def test_a_flows_own_lowering_is_blamed_though_it_delegates_nothing(run):
    def lower(exported):
        from executorch.exir import to_edge

        return to_edge(torch.export.export(torch.nn.Tanh(), exported["forward"].example.args))

    flow = Flow("own", lower=lower, backend="acme")
    result = run(flow, case=lambda: Case(torch.neg, [torch.randn(3)]))["case"]
    assert (result.result, result.blame) == (Outcome.OUTPUT_MISMATCH_FAIL, Blame.BACKEND)


def test_what_ends_before_the_backend_is_never_its_fault(run):
    results = run(
        XNNPACK,
        build=fail,
        eager=lambda: Case(torch.mm, [torch.ones(2, 3), torch.ones(2, 3)]),
        random=lambda: Case(torch.rand_like, [torch.ones(2)]),
        nothing=lambda: Case(lambda x: None, [torch.ones(2)]),
        export=lambda: Case(lambda x: x if x.sum() > 0 else -x, [torch.ones(2)]),
    )
    assert {name: (r.result, r.stage, r.blame) for name, r in results.items()} == {
        "build": (Outcome.UNKNOWN_FAIL, Stage.BUILD, Blame.CASE),
        "eager": (Outcome.SKIPPED, Stage.REFERENCE, Blame.CASE),
        "random": (Outcome.SKIPPED, Stage.REFERENCE, Blame.CASE),
        "nothing": (Outcome.SKIPPED, Stage.REFERENCE, Blame.CASE),
        "export": (Outcome.SKIPPED, Stage.EXPORT, Blame.EXPORT),
    }
    assert [name for name, result in results.items() if result.broken] == ["build"]


class Unloadable(PythonRuntime):
    def load(self, program):
        program.path.write_bytes(b"not a program" * 10)
        return super().load(program)


def cannot_run(_):
    raise CannotRun("no such operation")


@pytest.mark.parametrize(
    ("changes", "outcome", "stage", "blame"),
    [
        ({"quantizer": fail}, Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, Blame.QUANTIZER),
        (
            {"quantizer": INT8.quantizer, "min_sqnr": 90},
            Outcome.QUANTIZE_FAIL,
            "quantize",
            "quantizer",
        ),
        ({"partitioners": fail}, Outcome.LOWER_FAIL, Stage.LOWER, Blame.BACKEND),
        ({"serialize": fail}, Outcome.UNKNOWN_FAIL, Stage.SERIALIZE, Blame.BACKEND),
        ({"executor": Unloadable()}, Outcome.PTE_LOAD_FAIL, Stage.LOAD, Blame.BACKEND),
        ({"executor": Tampering(fail)}, Outcome.PTE_RUN_FAIL, Stage.RUN, Blame.BACKEND),
        (
            {"executor": Tampering(lambda o: [o[0] * 1.0005])},
            Outcome.OUTPUT_MISMATCH_FAIL,
            "compare",
            "backend",
        ),
        ({"executor": Tampering(lambda o: [])}, Outcome.OUTPUT_MISMATCH_FAIL, "compare", "backend"),
        ({"executor": None}, Outcome.LOWERED_ONLY, Stage.SERIALIZE, None),
        ({"executor": PythonRuntime("AbsentBackend")}, Outcome.LOWERED_ONLY, Stage.SERIALIZE, None),
        ({"executor": Tampering(cannot_run)}, Outcome.LOWERED_ONLY, Stage.RUN, None),
        ({"partitioners": list}, Outcome.SUCCESS_UNDELEGATED, Stage.COMPARE, None),
        ({"quantizer": INT8.quantizer}, Outcome.SUCCESS, Stage.COMPARE, None),
    ],
)
def test_each_result_is_produced(run, changes, outcome, stage, blame):
    result = run(dataclasses.replace(XNNPACK, **changes), case=linear)["case"]
    assert (result.result, result.stage, result.blame) == (outcome, stage, blame), result.error
    assert (
        result.result.passed
        or outcome == Outcome.QUANTIZE_FAIL
        or "SUCCESS" not in result.input_sets.values()
    )


def test_a_wider_bound_is_granted_and_shown(run):
    flow = dataclasses.replace(
        XNNPACK,
        executor=Tampering(lambda outputs: [outputs[0] * 1.0005]),
        wider_bounds={"aten::addmm": WiderBound("a coarse multiplier", factor=2000)},
    )
    result = run(flow, case=linear)["case"]
    assert result.result == Outcome.SUCCESS
    assert result.wider_bounds == {"aten::addmm": "a coarse multiplier"}


def test_quantization_keeps_dynamic_shapes_and_reports_its_own_error(run):
    class Named(nn.Linear):
        def forward(self, rows):
            return super().forward(rows)

    def case():
        shapes = {"rows": {0: torch.export.Dim("n", max=9)}}
        return Case(Named(4, 3), [torch.randn(5, 4)], {}, shapes, more_inputs=[[torch.randn(8, 4)]])

    result = run(INT8, case=case)["case"]
    assert result.result == Outcome.SUCCESS, result.error
    assert 20 < result.outputs[0].quantization_snr < 60


def test_a_missing_kernel_is_skipped_only_in_a_delegating_flow(run):
    def case():
        return Case(lambda x: x.sort()[0], [torch.randn(4)])

    skipped, failed = (run(flow, case=case)["case"] for flow in (XNNPACK, NO_DELEGATE))
    assert (skipped.result, failed.result) == (Outcome.SKIPPED, Outcome.PTE_LOAD_FAIL)
    assert "aten::sort" in skipped.error
    assert set(skipped.input_sets.values()) == {NOT_RUN}


def test_special_values_fail_in_sets_of_their_own(run):
    flow = Flow("loses_nan", executor=Tampering(lambda o: [o[0].masked_fill(o[0].isnan(), 0)]))
    result = run(flow, exp=lambda: Case(torch.neg, [tensor((40,))]))["exp"]
    assert list(result.failing_sets) == ["nan"]
    assert 'output 0, input set "nan"' in result.error


def test_a_graph_that_export_got_wrong_is_blamed_on_export(run):
    class Counting(nn.Module):
        calls = 0

        def forward(self, x):
            self.calls += 1
            return x * self.calls

    counting = Case(Counting(), [torch.ones(2)], more_inputs=[[torch.ones(2)]])
    assert run(XNNPACK, case=lambda: counting)["case"].blame == Blame.EXPORT


@pytest.mark.parametrize(
    ("wrong", "crashes", "blame"),
    [("sigmoid", False, Blame.BACKEND), ("erf", False, Blame.PORTABLE), ("erf", True, "portable")],
)
def test_a_wrong_kernel_is_blamed_beside_a_right_one(run, monkeypatch, wrong, crashes, blame):
    """Only the sigmoid is delegated. Each operator's result has a size of its own."""
    size, load = {"sigmoid": 2, "erf": 5}[wrong], PythonRuntime.load

    def faulty(runtime, program):
        loaded, delegated = load(runtime, program), b"XnnpackBackend" in program.path.read_bytes()
        if crashes:
            ctypes.string_at(0)
        spoil = delegated or wrong == "erf"
        return lambda *call: [o + (spoil and len(o) == size) for o in loaded(*call)]

    monkeypatch.setattr(PythonRuntime, "load", faulty)
    case = Case(lambda x, y: (x.sigmoid(), y.erf()), [torch.ones(2), torch.ones(5)])
    result = run(XNNPACK, case=lambda: case)["case"]
    assert result.result.failed and result.partitions and result.blame == blame


def test_results_depend_on_the_seed_alone(run):
    def convolution():
        return Case(torch.conv1d, [tensor((1, 2, 9)), weight(tensor((3, 2, 2)))])

    def figures(settings, **cases):
        result = run(XNNPACK, settings, **cases)["b"]
        return result.pte_sha256, result.outputs

    alone = figures(Settings(), b=convolution)
    assert alone == figures(Settings(jobs=2), a=linear, c=linear, b=convolution)
    assert alone != figures(Settings(seed=1), b=convolution)
