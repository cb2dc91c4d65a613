import collections

import pytest
import torch

from etconform.harness.authoring.families import collect
from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import patterns
from etconform.suites.patterns import joins, quantizing, selections, spellings

CASES = patterns.named_cases()
CORE = [named_case for named_case in CASES if named_case.tier <= Tier.CORE]


def test_ids_are_unique():
    counts = collections.Counter(named_case.id for named_case in CASES)
    assert [case_id for case_id, count in counts.items() if count > 1] == []


def test_sizes():
    assert 520 <= len(CASES) <= 600
    assert 120 <= len(CORE) <= 150
    assert 30 <= sum(named_case.tier == Tier.SMOKE for named_case in CASES) <= 50


def test_core_has_every_family_but_the_rare():
    modules = (joins, quantizing, selections, spellings)
    rare = [named_case for module in modules for named_case in collect(module, "patterns")]
    assert {named_case.base_name for named_case in (*CORE, *rare)} == {
        named_case.base_name for named_case in CASES
    }


def test_core_is_float32():
    assert [named_case.id for named_case in CORE if "dtype" in named_case.params] == []


@pytest.mark.parametrize("named_case", CASES, ids=lambda named_case: named_case.id)
def test_runs_in_eager(named_case):
    built = build(named_case, 0)
    with torch.no_grad():
        for method, example in built.examples.items():
            getattr(built.module, method)(*example.args, **example.kwargs)
