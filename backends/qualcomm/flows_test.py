import dataclasses
import functools
import math
import os

import pytest
import torch

from etconform.backends.qualcomm import flows
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.running import runner
from etconform.harness.settings import Settings

FLOWS = {flow.name: flow for flow in flows.FLOWS}


@functools.cache
def plant_faults():
    """The compiler takes `tanh` for `sigmoid`, and crashes on `floor`."""
    FLOWS["qnn"].prepare()
    from executorch.backends.qualcomm.qnn_preprocess import QnnBackend
    from executorch.exir.dialects._ops import ops

    compile_partitions = QnnBackend.preprocess_multimethod

    def faulty(methods, specs):
        for node in (n for parts in methods.values() for p in parts for n in p.graph.nodes):
            if node.target is ops.edge.aten.tanh.default:
                node.target = ops.edge.aten.sigmoid.default
            elif node.target is ops.edge.aten.floor.default:
                os.abort()
        return compile_partitions(methods, specs)

    QnnBackend.preprocess_multimethod = faulty


FLOWS["faulty"] = dataclasses.replace(FLOWS["qnn"], prepare=plant_faults)


def run(flow, **builders):
    named_cases = [NamedCase(name, build) for name, build in builders.items()]
    return {result.case: result for result in runner.run(named_cases, FLOWS[flow], Settings())}


@pytest.fixture(scope="module")
def results():
    return run(
        "faulty",
        right=lambda: Case(torch.nn.AvgPool2d(3, 2, 1), [tensor((1, 2, 6, 6))]),
        wrong=lambda: Case(torch.tanh, [tensor((2, 4))]),
        crash=lambda: Case(torch.floor, [tensor((2, 4))]),
        mixed=lambda: Case(lambda x: torch.erf(x + x).relu(), [torch.randn(2, 4)]),
        infinity=lambda: Case(torch.neg, [torch.tensor([1.0, math.inf])]),
    )


def test_a_wrong_compilation_is_the_backends_mismatch(results):
    assert results["right"].result == Outcome.SUCCESS
    wrong = results["wrong"]
    assert (wrong.result, wrong.blame) == (Outcome.OUTPUT_MISMATCH_FAIL, Blame.BACKEND)
    assert "normal" in wrong.failing_sets


def test_a_crash_of_the_compiler_is_the_backends(results):
    crash = results["crash"]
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


def test_the_chip_is_an_option():
    assert FLOWS["qnn"].ready({"soc": "sm8750"}).lower.args[-1] == "SM8750"
    with pytest.raises(UsageError, match="soc is one of"):
        FLOWS["qnn"].ready({"soc": "pentium"})
