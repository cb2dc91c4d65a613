"""Whole models, from the libraries that define them, with seeded weights."""

import sys

from etconform.harness.case import Listing
from etconform.suites.models import libraries


def listings() -> list[Listing]:
    libraries.require()
    return libraries.whole_models(sys.modules[__name__])
