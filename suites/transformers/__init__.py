"""The pieces of a language model, as apps export them."""

import sys

from etconform.harness.authoring.families import collect
from etconform.harness.case import NamedCase


def named_cases() -> list[NamedCase]:
    return collect(sys.modules[__name__])
