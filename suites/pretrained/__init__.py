"""Trained models from the Hugging Face hub, on real inputs. It needs the network."""

import sys

from etconform.harness.case import NamedCase
from etconform.suites.models import libraries


def named_cases() -> list[NamedCase]:
    libraries.require()
    return libraries.whole_models(sys.modules[__name__])
