"""Experiments that keep some nodes out of the delegate."""

from collections.abc import Sequence

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import driver, search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.faults.choices import Operators
from etconform.harness.flow import Choice, Flow
from etconform.harness.result import Result
from etconform.harness.settings import Settings


def without(choice: Choice, case: NamedCase, flow: Flow, settings: Settings) -> Diagnosis[Result]:
    flow = flow.for_case(case.id).keeping_out(choice)
    return driver.result(case.for_experiments(), flow, settings.for_experiments())


def is_rid_of(
    failure: Result, case: NamedCase, flow: Flow, settings: Settings, operators: Sequence[str]
) -> Diagnosis[bool]:
    """Whether it no longer fails so, once these are kept out."""
    result = yield from without(Operators(tuple(operators)), case, flow, settings)
    return not result.broken and result.kind_of_failure != failure.kind_of_failure


def among(
    suspects: Sequence[str], failure: Result, case: NamedCase, flow: Flow, settings: Settings
) -> Diagnosis[list[str]]:
    """The fewest operators without which the delegate does not fail so, if there are any."""

    def suffice(operators: list[str]) -> Diagnosis[bool]:
        return is_rid_of(failure, case, flow, settings, operators)

    if not suspects or not (yield from suffice([*suspects])):
        return []
    return (yield from search.fewest(suspects, suffice, settings.jobs))
