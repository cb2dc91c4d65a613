"""One operator at a time, over its dtypes, shapes, layouts and arguments."""

import sys

from etconform.harness.case import Listing
from etconform.harness.families import collect


def listings() -> list[Listing]:
    return collect(sys.modules[__name__])
