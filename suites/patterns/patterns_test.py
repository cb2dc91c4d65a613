import collections

import pytest
import torch

from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import patterns

LISTINGS = patterns.listings()
CORE = [listing for listing in LISTINGS if listing.tier <= Tier.CORE]


def test_ids_are_unique():
    counts = collections.Counter(listing.id for listing in LISTINGS)
    assert [case_id for case_id, count in counts.items() if count > 1] == []


def test_sizes():
    assert 520 <= len(LISTINGS) <= 600
    assert 120 <= len(CORE) <= 150
    assert 30 <= sum(listing.tier == Tier.SMOKE for listing in LISTINGS) <= 50


def test_core_has_every_family():
    assert {listing.base_name for listing in CORE} == {listing.base_name for listing in LISTINGS}


def test_core_is_float32():
    assert [listing.id for listing in CORE if "dtype" in listing.params] == []


@pytest.mark.parametrize("listing", LISTINGS, ids=lambda listing: listing.id)
def test_runs_in_eager(listing):
    subject = build(listing, 0)
    with torch.no_grad():
        for method, example in subject.examples.items():
            getattr(subject.module, method)(*example.args, **example.kwargs)
