import pytest
import torch

from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import transformers

CASES = {c.id.removeprefix("transformers/"): c for c in transformers.named_cases()}
CORE = [named_case for named_case in CASES.values() if named_case.tier <= Tier.CORE]


def test_sizes():
    assert 100 <= len(CASES) == len(transformers.named_cases()) <= 140
    assert 35 <= len(CORE) <= 50
    assert 10 <= sum(named_case.tier == Tier.SMOKE for named_case in CORE) <= 14


def test_core_has_every_family_in_float32():
    assert {c.base_name for c in CORE} == {c.base_name for c in CASES.values()}
    assert [named_case.id for named_case in CORE if "dtype" in named_case.params] == []


@pytest.mark.parametrize("name", CASES)
def test_eager_gives_numbers(name):
    built = build(CASES[name], 0)
    for call in built.input_sets:
        if call.origin.name != "EXTREME":
            outputs = torch.utils._pytree.tree_leaves(built.module(*call.args))
            assert all(output.isfinite().all() and output.any() for output in outputs)


@pytest.mark.parametrize(
    ("name", "axis"), [("cached_attention[steps=decode]", 2), ("custom_sdpa[steps=prefill]", 1)]
)
def test_the_steps_add_up_to_one_pass_over_the_text(name, axis):
    stepped, whole = (build(CASES[name], 0) for _ in range(2))
    calls = [call.args for call in stepped.input_sets if call.origin.name == "GIVEN"]
    steps = torch.cat([stepped.module(*args) for args in calls], axis)
    text = torch.cat([x for x, _ in calls], 1)
    torch.testing.assert_close(steps, whole.module(text, torch.tensor([0])))
