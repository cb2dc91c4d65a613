"""What the fuzzer runs. For a case with a number, that and the run's seed say all about it."""

import functools
import re

from etconform.harness.case import NamedCase
from etconform.harness.limits import Limits
from etconform.suites.generated import graphs, samples
from etconform.suites.generated.mutations import fresh_model, mutant

__all__ = ["OPERATORS", "family", "find", "fresh_model", "mutant", "named_case", "samples_of"]

SUITE = "fuzz"
GRAPH = f"{SUITE}/graph"
OPERATORS = len(samples.SPECS)

# Numbers go to one pack of samples of one operator, then to graphs, and so on.
_SAMPLES, _GRAPHS = 16, 8
# A prime, so that neighbouring rounds have unlike operators and none is left out.
_STRIDE = 7919


def named_case(number: int, limits: Limits) -> NamedCase:
    round_, place = divmod(number, _SAMPLES + _GRAPHS)
    if place >= _SAMPLES:
        build = functools.partial(graphs.case, number, limits)
        return NamedCase(GRAPH, build, {"sample": str(number)})
    spec = samples.SPECS[round_ * _STRIDE % OPERATORS]
    dtype = spec.dtypes[(number // 2) % len(spec.dtypes) if place % 2 else 0]
    return samples.named_case(SUITE, spec, dtype, number, limits, boundary=place < _SAMPLES // 2)


def samples_of(round_: int, limits: Limits) -> list[NamedCase]:
    first = round_ * (_SAMPLES + _GRAPHS)
    return [named_case(number, limits) for number in range(first, first + _SAMPLES)]


def find(case_id: str, limits: Limits) -> NamedCase | None:
    number = re.search(r"sample=(\d{1,12})\]$", case_id)
    found = named_case(int(number[1]), limits) if number else None
    return found if found and found.id == case_id else None


def family(operator: str) -> str:
    """The spec that an exported ATen overload comes from."""
    return "convolution.default" if re.match(r"conv(_transpose)?\dd", operator) else operator
