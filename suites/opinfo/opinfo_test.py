import torch

from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import opinfo

CASES = opinfo.named_cases()
GATED = [named_case for named_case in CASES if named_case.tier <= Tier.BROAD]


def test_sizes():
    assert len({named_case.id for named_case in CASES}) == len(CASES) >= 10_000
    assert len(GATED) >= 3000
    assert sum(named_case.tier <= Tier.CORE for named_case in CASES) <= 250


def test_the_gated_sample_has_every_operator():
    assert {named_case.base_name for named_case in GATED} == {
        named_case.base_name for named_case in CASES
    }


def test_no_operator_is_random():
    def draws(named_case):
        built = build(named_case, 0)
        before = torch.get_rng_state()
        built.module(*built.input_sets[0].args)
        return not torch.equal(before, torch.get_rng_state())

    assert [named_case.id for named_case in GATED if draws(named_case)] == []
