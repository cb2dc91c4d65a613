import math

import pytest
import torch

from etconform.backends.qualcomm import flows
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.running import runner
from etconform.harness.settings import Settings

FLOWS = {flow.name: flow for flow in flows.FLOWS}


def run(flow, **builders):
    named_cases = [NamedCase(name, build) for name, build in builders.items()]
    return {result.case: result for result in runner.run(named_cases, FLOWS[flow], Settings())}


def pooling(ceil_mode):
    return Case(torch.nn.AvgPool2d(3, 2, 1, ceil_mode=ceil_mode), [tensor((1, 2, 6, 6))])


@pytest.fixture(scope="module")
def results():
    return run(
        "qnn",
        floor_mode=lambda: pooling(False),
        ceil_mode=lambda: pooling(True),
        empty=lambda: Case(torch.add, [torch.zeros(0, 4), torch.zeros(0, 4)]),
        mixed=lambda: Case(lambda x: torch.erf(x + x).relu(), [torch.randn(2, 4)]),
        infinity=lambda: Case(torch.neg, [torch.tensor([1.0, math.inf])]),
    )


def test_average_pooling_is_wrong_only_with_ceil_mode(results):
    assert results["floor_mode"].result == Outcome.SUCCESS
    wrong = results["ceil_mode"]
    assert (wrong.result, wrong.blame) == (Outcome.OUTPUT_MISMATCH_FAIL, Blame.BACKEND)
    assert "normal" in wrong.failing_sets


def test_adding_empty_tensors_crashes_lowering(results):
    crash = results["empty"]
    assert (crash.result, crash.stage, crash.blame) == (Outcome.CRASH, Stage.LOWER, Blame.BACKEND)


def test_delegates_mix_with_portable_operators(results):
    assert results["mixed"].result == Outcome.SUCCESS
    assert results["mixed"].partitions == ["QnnBackend"] * 2


def test_an_infinity_of_the_users_own_is_still_judged(results):
    assert results["infinity"].result == Outcome.OUTPUT_MISMATCH_FAIL


def test_blocks_make_another_program_than_plain_4_bit_weights():
    def convolution():
        return Case(torch.nn.Conv2d(32, 32, 1), [tensor((1, 32, 2, 2))])

    plain, blocks = (run(flow, it=convolution)["it"] for flow in ("qnn_16a4w", "qnn_16a4w_block"))
    for result in (plain, blocks):
        assert result.result == Outcome.SUCCESS, result.error
        assert "aten::convolution" in result.delegated_ops
    assert plain.outputs[0].quantization_snr != blocks.outputs[0].quantization_snr
