"""Deep networks, a flow's own bounds, and what is measured of a whole model."""

import dataclasses
import time
from pathlib import Path

import pytest
import torch
from torch import nn

from etconform.harness.baselines import baseline
from etconform.harness.baselines.gate import Gate
from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.result import GateStatus, Outcome
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.harness.verdict.precision import FLOAT16


@dataclasses.dataclass(frozen=True)
class Changing(PythonRuntime):
    change: object = None

    def load(self, program):
        loaded = super().load(program)
        return lambda method, inputs: list(map(self.change, loaded(method, inputs)))


def deep():
    """Its sums cancel, so that its float16 budget is far wider than its output."""
    layers = [nn.Linear(256, 256, bias=False) for _ in range(9)]
    for layer in layers:
        layer.weight.data = torch.randn(256, 256) / 16
        layer.weight.data -= layer.weight.data.mean(1, keepdim=True)

    class Offset(nn.Module):
        def forward(self, x):
            return x + 200

    return Case(
        nn.Sequential(*(m for layer in layers for m in (Offset(), layer))), [torch.randn(1, 256)]
    )


@pytest.mark.parametrize("wreck", [torch.zeros_like, lambda y: y.roll(1, -1), torch.neg])
def test_a_deep_networks_signal_must_survive_any_budget(run, wreck):
    flow = Flow("half", precision=FLOAT16, executor=Changing(change=wreck))
    result = run(flow, Settings(blame=False, segments=False), deep=deep)["deep"]
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL
    assert "the signal is lost" in result.error


def test_its_pass_says_that_it_is_weak(run):
    assert run(Flow("half", precision=FLOAT16), Settings(segments=False), deep=deep)["deep"].weak


def test_a_chaotic_network_is_not_judged(run):
    def chaotic():
        weight = torch.randn(64, 64) * 100

        def model(x):
            for _ in range(9):
                x = (x @ weight).sin()
            return x

        return Case(model, [torch.randn(1, 64)])

    result = run(chaotic=chaotic)["chaotic"]
    assert (result.result, "past recognition" in result.error) == (Outcome.SKIPPED, True)


def linear():
    return Case(nn.Linear(8, 4), [torch.rand(2, 8)], gives_scores=True)


def test_a_missed_bound_goes_into_the_baseline_with_its_figure(run, tmp_path):
    rows = {
        "rows/tight": {"tolerance": (1e-5, 0)},
        "rows/loose": {"tolerance": (1e-3, 0)},
        "rows/whole": {"partitions": ["AcmeBackend"], "executor": None},
    }
    flow = Flow("half", precision=FLOAT16, executor=Changing(change=lambda y: y + 1e-4), cases=rows)
    tight, loose, whole = run(flow, **dict.fromkeys(rows, linear)).values()
    assert (tight.result, loose.result) == (Outcome.OUTPUT_MISMATCH_FAIL, Outcome.SUCCESS)
    assert float(tight.figure.split()[0]) == pytest.approx(10, abs=0.1)
    assert (whole.result, whole.signature) == (Outcome.LOWER_FAIL, "wrong partitions (none)")

    def gate():
        environment = baseline.Environment("1", "linux", "python", "0")
        return Gate("rows.half", [tmp_path], environment, delegates=False)

    (writing := gate()).record(tight)
    text = writing.rewrite({tight.case: Tier.FULL}, widen=False).read_text()
    assert "format: 8" in text and f"rows/tight | figure: {tight.figure}" in text
    elsewhere = dataclasses.replace(tight, figure="11 times")
    assert gate().judge(elsewhere, Tier.FULL)[0] == GateStatus.AS_EXPECTED


@pytest.mark.usefixtures("run")
def test_whole_models_are_measured_and_take_turns(tmp_path):
    def alone():
        busy = Path(tmp_path, "busy")
        busy.touch(exist_ok=False)
        time.sleep(0.3)
        busy.unlink()
        return linear()

    named_cases = [NamedCase(name, alone, whole_model=True) for name in "ab"]
    flow = Flow("negating", executor=Changing(change=torch.neg))
    settings = Settings(jobs=2, model_jobs=1, blame=False)
    right, also_right = (r.model for r in runner.run(named_cases, Flow("plain"), settings))
    [wrong] = (result.model for result in runner.run(named_cases[:1], flow, settings))
    assert right.latency > 0 and also_right.peak_memory_bytes is not None
    assert (right.delegated_share, right.top1_agreement, wrong.top1_agreement) == (0, 1, 0)
    assert (right.cosine, wrong.cosine) == pytest.approx((1, -1))
    assert right.sqnr > 100 > 0 > wrong.sqnr
