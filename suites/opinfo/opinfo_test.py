import torch

from etconform.harness.stages.build import build
from etconform.harness.tier import Tier
from etconform.suites import opinfo

LISTINGS = opinfo.listings()
GATED = [listing for listing in LISTINGS if listing.tier <= Tier.BROAD]


def test_sizes():
    assert len({listing.id for listing in LISTINGS}) == len(LISTINGS) >= 10_000
    assert len(GATED) >= 3000
    assert sum(listing.tier <= Tier.CORE for listing in LISTINGS) <= 250


def test_the_gated_sample_has_every_operator():
    assert {listing.base_name for listing in GATED} == {listing.base_name for listing in LISTINGS}


def test_no_operator_is_random():
    def draws(listing):
        subject = build(listing, 0)
        before = torch.get_rng_state()
        subject.module(*subject.input_sets[0].args)
        return not torch.equal(before, torch.get_rng_state())

    assert [listing.id for listing in GATED if draws(listing)] == []
