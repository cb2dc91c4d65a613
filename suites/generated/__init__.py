"""Samples drawn from a declarative spec of each operator's valid arguments."""

from dataclasses import replace

from etconform.harness.case import NamedCase
from etconform.harness.limits import Limits
from etconform.harness.tier import Tier
from etconform.suites.generated import samples

_SMOKE_EVERY = 5


def named_cases(limits: Limits) -> list[NamedCase]:
    """Boundary values come first. The core tier has one sample of each operator."""
    found = []
    for position, spec in enumerate(samples.SPECS):
        # Every dtype gets a share. The first, usually float32, gets the rest.
        share = max(2, limits.samples // (2 * len(spec.dtypes)))
        usual, *others = spec.dtypes
        counts = {usual: max(share, limits.samples - share * len(others))}
        for dtype, count in (counts | dict.fromkeys(others, share)).items():
            for sample in range(count):
                boundary = sample < max(1, count // 3)
                case = samples.named_case(
                    "generated", spec, dtype, sample, limits, boundary=boundary
                )
                if (dtype, sample) == (usual, count - 1):
                    case = replace(case, tier=Tier.CORE if position % _SMOKE_EVERY else Tier.SMOKE)
                found.append(case)
    return found
