"""Operators in company: what fusion, layout passes, partitioning and memory planning get wrong."""

import sys

from etconform.harness.case import Listing
from etconform.harness.families import collect


def listings() -> list[Listing]:
    return collect(sys.modules[__name__])
