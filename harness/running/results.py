"""In a flow's process: schedules cases, diagnoses their failures, and gives their results."""

import contextlib
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace

from etconform.harness.case import AnyCase
from etconform.harness.diagnose import driver, failures
from etconform.harness.evidence import Attempt
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.scheduling.scheduler import Scheduler
from etconform.harness.settings import Settings
from etconform.harness.workers import pool
from etconform.harness.workers.pool import Product, Task

# A spawned worker's imports take as long as this many small cases.
_CASES_PER_SPAWN = 24


@dataclass(frozen=True)
class Done:
    """One case: its position, its evidence, and its result on each processor."""

    position: int
    attempts: Sequence[Attempt]
    results: list[Result]


def of(
    cases: Sequence[AnyCase],
    flow: Flow,
    settings: Settings,
    say: Callable[[None], None] = lambda news: None,
    earlier: Mapping[int, Sequence[Attempt]] | None = None,
) -> Generator[Done, None, None]:
    """As they finish. `host.start` comes first. `say` is given None to show that work goes on."""

    def then(position: int, attempts: list[Attempt]) -> Task[None]:
        again = yield from driver.task(failures.retried(cases[position], flow, settings, attempts))
        attempts = [*attempts, *again]
        diagnosis = failures.diagnosed(cases[position], flow, settings, attempts)
        yield Product(Done(position, attempts, (yield from driver.task(diagnosis))))

    task = Scheduler(cases, flow, settings, then, earlier).task()
    with contextlib.closing(pool.run(task, _with_useful_workers(settings, len(cases)))) as products:
        for product in products:
            if product:
                yield product
            else:
                say(None)


def _with_useful_workers(settings: Settings, case_count: int) -> Settings:
    if settings.start_method == "fork" or settings.has_models:
        return settings
    return replace(settings, jobs=min(settings.jobs, 1 + case_count // _CASES_PER_SPAWN))
