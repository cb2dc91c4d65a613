"""The models that ExecuTorch's target recipes are held to."""

import sys

from etconform.harness.case import NamedCase
from etconform.suites.models import libraries


def named_cases() -> list[NamedCase]:
    libraries.require()
    return libraries.whole_models(sys.modules[__name__])
