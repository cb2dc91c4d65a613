"""One operator at a time, over its dtypes, shapes, layouts and arguments."""

import sys

from etconform.harness.authoring.families import collect
from etconform.harness.case import NamedCase


def named_cases() -> list[NamedCase]:
    return collect(sys.modules[__name__])
