"""Runs a case again with some nodes kept out of the delegate, in a flow's process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from etconform.harness.case import NamedCase
from etconform.harness.diagnose.search import fewest
from etconform.harness.faults.choices import Operators
from etconform.harness.flow import Choice, Flow
from etconform.harness.result import Result
from etconform.harness.scheduling import scheduler
from etconform.harness.settings import Settings


@dataclass(frozen=True)
class Trials:
    flow: Flow
    settings: Settings
    on_try: Callable[[], None]

    def run(self, tries: Sequence[tuple[NamedCase, Choice]]) -> list[Result]:
        """As many at once as there are workers."""
        cases = [
            replace(case, params={**case.params, "trial": str(number)}, packable=False, then=None)
            for number, (case, _) in enumerate(tries)
        ]
        by_case = {
            renamed.id: {
                **(self.flow.cases.get(case.id) or {}),
                "keep_out": self.flow.keeping_out(choice).keep_out,
            }
            for renamed, (case, choice) in zip(cases, tries, strict=True)
        }
        flow, found = replace(self.flow, cases=by_case), dict[int, Result]()
        for place, result in scheduler.results(
            cases, flow, self.settings.for_trials(), self.on_try
        ):
            found[place] = result
            self.on_try()
        return [found[place] for place in range(len(cases))]

    def culprits(self, case: NamedCase, failure: Result, suspects: Sequence[str]) -> list[str]:
        """The fewest operators without which the delegate does not fail so, if there are any."""

        def cures(sets: list[list[str]]) -> list[bool]:
            results = self.run([(case, Operators(tuple(names))) for names in sets])
            return [is_rid_of(failure, result) for result in results]

        if not suspects or not cures([[*suspects]])[0]:
            return []
        return fewest(suspects, cures, self.settings.jobs)


def is_rid_of(failure: Result, result: Result) -> bool:
    return not result.broken and result.kind_of_failure != failure.kind_of_failure
