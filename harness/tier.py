"""Tiers: nested subsets of a suite, for flows too slow to run all of it."""

import enum


class Tier(enum.IntEnum):
    """Each tier holds the cases of the smaller ones."""

    SMOKE = 0
    CORE = 1
    BROAD = 2
    FULL = 3

    def __str__(self) -> str:
        return self.name.lower()


TIERS = {str(tier): tier for tier in Tier}
