"""Cases that are large enough for a runtime to split among threads. Run them with --threads."""

import sys

from etconform.harness.authoring.families import collect
from etconform.harness.case import NamedCase


def named_cases() -> list[NamedCase]:
    return collect(sys.modules[__name__])
