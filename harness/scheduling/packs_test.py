import dataclasses
import os
import signal

import pytest
import torch

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.result import Outcome
from etconform.harness.running import runner
from etconform.harness.settings import Settings

XNNPACK = FLOWS[0]
DOOMED_SHAPE = (7, 7)


def sample(function, shape=(2, 3), dtype=torch.float32):
    return lambda: Case(function, [tensor(shape, dtype)], styles=["wide"])


GOOD = {
    "delegated": sample(torch.sigmoid),
    "undelegated": sample(torch.erf),
    "mixed": sample(lambda x: (x.sigmoid().erf().relu(), x.cumsum(0))),
    "integers": sample(torch.neg, dtype=torch.int8),
    **{f"filler{n}": sample(torch.relu, (n + 1,)) for n in range(6)},
}


class Troubled(PythonRuntime):
    """The real runtime, except with a tensor of one shape."""

    def load(self, program):
        loaded = super().load(program)

        def call(method, inputs):
            if self.name == "crash" and any(t.shape == DOOMED_SHAPE for t in inputs):
                os.kill(os.getpid(), signal.SIGSEGV)
            return [t * 1.001 if t.shape == DOOMED_SHAPE else t for t in loaded(method, inputs)]

        return call


@pytest.fixture
def pack(run):
    def results(builders, flow=XNNPACK, **settings):
        named_cases = [NamedCase(name, build, packable=True) for name, build in builders.items()]
        return {r.case: r for r in runner.run(named_cases, flow, Settings(**settings))}

    return results


def test_each_sample_keeps_its_own_result_and_delegation(pack):
    packed, alone = pack(GOOD), pack(GOOD, pack=1)
    for name in GOOD:
        assert packed[name].packed and not alone[name].packed
        for field in ("result", "input_sets", "delegated_ops", "undelegated_ops", "outputs"):
            assert getattr(packed[name], field) == getattr(alone[name], field), (name, field)
    assert packed["undelegated"].result == Outcome.SUCCESS_UNDELEGATED
    assert packed["mixed"].delegated_ops and packed["mixed"].undelegated_ops


@pytest.mark.parametrize(
    ("trouble", "outcome"), [("crash", Outcome.CRASH), ("gain", Outcome.OUTPUT_MISMATCH_FAIL)]
)
def test_one_bad_sample_costs_one_result(pack, trouble, outcome):
    flow = dataclasses.replace(XNNPACK, executor=Troubled(name=trouble))
    results = pack({**GOOD, "bad": sample(torch.sigmoid, DOOMED_SHAPE)}, flow, blame=False)
    bad = results.pop("bad")
    assert (bad.result, bad.packed) == (outcome, False)
    assert results.keys() == GOOD.keys() and all(r.result.passed for r in results.values())
    assert any(result.packed for result in results.values())


def test_what_cannot_share_a_program_runs_alone(pack):
    odd = {
        "no_kernel": sample(torch.lgamma),
        "rejected": sample(lambda x: x @ x),
        "changes_its_input": sample(lambda x: x.add_(1) * 2),
        "makes_a_constant": sample(lambda x: x * torch.tensor([1.0, 2, 3])),
    }
    results = pack({**odd, **GOOD})
    assert [results[name].result.name for name in odd] == ["SKIPPED"] * 2 + ["SUCCESS"] * 2
    assert not any(results[name].packed for name in odd)
    assert all(results[name].result.passed for name in GOOD)
