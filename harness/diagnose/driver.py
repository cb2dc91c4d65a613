"""Makes a job of each experiment that explains a failure, since any of them may crash."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import known_faults
from etconform.harness.errors import UsageError
from etconform.harness.failure import Failure
from etconform.harness.faults import catalogue
from etconform.harness.faults.choices import KnownFaults
from etconform.harness.faults.fault import Fault
from etconform.harness.flow import Flow
from etconform.harness.result import Blame, Result
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send
from etconform.harness.workers.pool import Finished, Job

_Steps = Iterator[Any]


@dataclass(frozen=True)
class Inquiries:
    """Into the failures of one case.

    Attributes:
        job_of: Makes the job that runs a case, whose product is a position and its results.
        ask: Makes a job of any work on this case.
        product: The case's position and results, which are given once they have their faults.
    """

    case: NamedCase
    flow: Flow
    settings: Settings
    job_of: Callable[[NamedCase, Flow, Settings], Job[Any]]
    ask: Callable[[Callable[..., None], Callable[[Finished], _Steps]], Job[Any]]
    product: tuple[int, list[Result]]

    def first(self) -> Any:
        """A job, or the product if there is nothing to ask."""
        alike: dict[Hashable, list[Result]] = {}
        for one in self.product[1]:
            # Any experiment might seem to cure a flaky failure.
            one.faults_sought = one.unexplained and not one.flaky
            if one.faults_sought and (suspects := known_faults.suspects(one, self._faults)):
                key = one.kind_of_failure, *one.failing_sets, *(f.name for f in suspects)
                alike.setdefault(key, []).append(one)

        def then(finished: Finished) -> _Steps:
            names = finished.messages[-1] if finished.messages else []
            if isinstance(names, UsageError):
                raise names
            if death := finished.death:
                for one in self.product[1]:
                    one.internal_error = one.internal_error or death.internal_error
            yield None
            yield from self._next(
                list(alike.values()), [f for f in self._faults if f.name in names]
            )

        return self.ask(_send_struck, then) if alike else self.product

    @property
    def _faults(self) -> list[Fault]:
        return catalogue.faults(self.flow.faults)

    def _next(self, groups: list[list[Result]], struck: list[Fault]) -> _Steps:
        """The processors that failed alike share an inquiry, and each must bear it out."""
        if not groups:
            yield self.product
            return
        inquiry = known_faults.explain(groups[0][0], struck)

        def go_on(results: list[Result]) -> _Steps:
            worst: Any = min(results, key=_how_cured, default=None)
            try:
                experiment = inquiry.send(worst)
            except StopIteration as end:
                for failure in groups[0]:
                    failure.fault_notes = {fault.name: fault.note for fault in end.value}
                    failure.faults = sorted(failure.fault_notes)
                yield from self._next(groups[1:], struck)
            else:
                yield followed(self._job(experiment, groups[0]), go_on)

        yield from go_on([])

    def _job(self, experiment: known_faults.Experiment, failures: list[Result]) -> Job[Any]:
        from etconform.harness.diagnose import experiments

        flow, first = self.flow.for_case(self.case.id), failures[0]
        if experiment.avoided:
            flow = flow.keeping_out(KnownFaults(tuple(flow.faults), names=experiment.avoided))
        settings = replace(
            self.settings.for_trials(),
            blame=True,
            cpus=tuple(failure.cpu for failure in failures),
            segments=first.is_wrong_only_in_segments,
        )
        case = experiments.without(experiment.without, replace(self.case, then=None))
        return self.job_of(case, flow, settings)


def _how_cured(result: Result) -> tuple[bool, bool]:
    return result.result.passed, result.blame != Blame.BACKEND


def followed(job: Job[Any], use: Callable[[list[Result]], _Steps]) -> Job[Any]:
    """The same job, whose results go to `use`."""

    def then(finished: Finished) -> _Steps:
        for step in job.then(finished):
            yield followed(step, use) if isinstance(step, Job) else None
            if isinstance(step, tuple):
                yield from use(step[1])

    return replace(job, then=then)


def _send_struck(members: list[NamedCase], flow: Flow, settings: Settings, send: Send) -> None:
    from etconform.harness.diagnose import experiments

    try:
        send(experiments.struck(members[0], flow.for_case(members[0].id), settings))
    except Failure:
        send([])
    except UsageError as error:
        send(error)
