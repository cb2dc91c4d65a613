"""Gives the pool its jobs: each case, pack or row, and then the questions about a failure."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness import shortcut
from etconform.harness.case import NamedCase, Source, StoredCase
from etconform.harness.cpu import Cpu
from etconform.harness.diagnose import driver
from etconform.harness.flow import Flow
from etconform.harness.pipeline.path import run_on_each
from etconform.harness.result import AtStage, Blame, Result, Stage
from etconform.harness.scheduling import deaths, host
from etconform.harness.settings import Settings
from etconform.harness.workers import pool
from etconform.harness.workers.isolation import Send
from etconform.harness.workers.pool import Finished, Job

# Halving a pack of so few costs more than running each alone.
_FEW = 4
_LONGEST_ROW = 96

# Parts a worker's log, so that one processor's complaint is not taken for another's.
_NEXT_CPU = "\n=== etconform: the next processor ===\n"

# A case's position and its result on each processor, or None to show that work goes on.
_Product = tuple[int, list[Result]] | None
_Next = Iterator[_Product | Job[_Product]]


def results_on_each(
    cases: Sequence[Source],
    flow: Flow,
    settings: Settings,
    on_retry: Callable[[], None] = lambda: None,
    on_stage: Callable[[AtStage], None] = lambda at: None,
) -> Generator[tuple[int, list[Result]], None, None]:
    """Each case's position and its results, as they finish. `host.start` comes first."""
    jobs, lowered = _Jobs(cases, flow, settings, on_stage), []
    for index, case in enumerate(cases):
        if isinstance(case, StoredCase) and not case.before.artifact:
            # It made no program, and ends as it did then.
            yield index, list(map(case.before.on, settings.cpus))
        else:
            lowered.append(index)
    with contextlib.closing(pool.run(jobs.first(lowered), settings)) as products:
        for product in products:
            if product:
                yield product
            else:
                on_retry()


def results(
    cases: Sequence[Source],
    flow: Flow,
    settings: Settings,
    on_retry: Callable[[], None] = lambda: None,
) -> Iterator[tuple[int, Result]]:
    """For settings with one processor."""
    return ((index, found) for index, [found] in results_on_each(cases, flow, settings, on_retry))


def result(case: Source, flow: Flow, settings: Settings) -> Result:
    [(_, found)] = results([case], flow, settings)
    return found


@dataclass(frozen=True)
class _Jobs:
    cases: Sequence[Source]
    flow: Flow
    settings: Settings
    on_stage: Callable[[AtStage], None]

    def first(self, indices: list[int]) -> list[Job[_Product]]:
        """Packs, rows and single cases, in the order of their first cases."""
        most, cases = self.settings.pack, self.cases
        hopeful = [index for index in indices if not cases[index].likely_fails]
        packable = self._packable(hopeful)
        rowable = self._rowable(sorted(set(hopeful) - set(packable)))
        jobs = {i: self.of([i]) for i in set(indices) - {*packable, *rowable}}
        # Neighbours tend to fail together.
        jobs |= {
            packable[at]: self.of(packable[at : at + most]) for at in range(0, len(packable), most)
        }
        while rowable:
            # Long rows save forks, and short ones at the end let the workers finish together.
            size = min(max(len(rowable) // (2 * self.settings.jobs), 2 * _FEW), _LONGEST_ROW)
            jobs[rowable[0]], rowable = self._row(rowable[:size]), rowable[size:]
        return [jobs[index] for index in sorted(jobs)]

    def _packable(self, indices: list[int]) -> list[int]:
        flow, settings = self.flow, self.settings
        found = [
            i for i in indices if self.cases[i].packable and not flow.cases.get(self.cases[i].id)
        ]
        reruns = settings.repeat or settings.memory_check
        alone = flow.quantizes or flow.partitions is not None or settings.stores_programs or reruns
        return [] if not found or alone or not flow.executor or self._only_lowers() else found

    def _rowable(self, indices: list[int]) -> list[int]:
        """Few cases have little to gain."""
        settings = self.settings
        found = [
            index
            for index in indices
            if isinstance(case := self.cases[index], NamedCase)
            if not (case.whole_model or case.then)
        ]
        is_strict = settings.stock or settings.stores_programs or settings.repeat or settings.pte
        if is_strict or settings.memory_check or settings.pack < 2 or len(found) <= host.MANY_CASES:
            return []
        if settings.start_method == "fork":
            from etconform.harness.scheduling import batches

            batches.stock_functions()
        return found

    def _row(self, group: list[int]) -> Job[_Product]:
        if not group[1:]:
            return self.of(group)
        then = functools.partial(self._after_row, group)
        return replace(self._job(_run_row, [self.cases[i] for i in group], then), many_cases=True)

    def _after_row(self, group: list[int], finished: Finished) -> _Next:
        begun = [message for message in finished.messages if isinstance(message, int)]
        ended = dict(message for message in finished.messages if not isinstance(message, int))
        ours = finished.death.internal_error if finished.death else ""
        if finished.death:
            ended = dict.fromkeys(range(len(group)) if ours else begun[-1:] or [0])
        left = [index for place, index in enumerate(group) if place not in ended]
        # In halves, so that an idle worker can take one. Those that are yielded last go first.
        half = len(left) // 2 * (len(left) > _LONGEST_ROW // 2)
        yield from map(self._row, filter(None, (left[half:], left[:half])))
        for place, results in ended.items():
            yield (group[place], results) if results else self.of([group[place]], ours)
        yield None

    def of(self, group: list[int], internal_error: str = "") -> Job[_Product]:
        """`internal_error` is that of a pack which these were in."""
        if group[1:]:
            members = [self.cases[index] for index in group]
            return self._job(_run_pack, members, functools.partial(self._after_pack, group))
        return self._rest_of(group[0], [], internal_error)

    def _rest_of(self, index: int, done: list[Result], internal_error: str) -> Job[_Product]:
        """The job for the processors that have no result yet."""
        work = functools.partial(_run_case, len(done))
        then = functools.partial(self._after, index, done, internal_error)
        job = self._job(work, [self.cases[index]], then)
        return replace(job, watch=self._watch) if job.large else job

    def _watch(self, message: tuple[Result, str | None] | Result) -> None:
        if not isinstance(message, Result):
            so_far, input_set = message
            self.on_stage(AtStage(so_far.case, so_far.stage, input_set))

    def _only_lowers(self) -> bool:
        # A spawned worker has the backend, and this process may not.
        with host.flows_own_code():
            return self.settings.start_method == "fork" and bool(self.flow.why_only_lowers())

    def _job(
        self, work: Callable[..., None], members: list[Source], then: Callable[[Finished], _Next]
    ) -> Job[_Product]:
        in_worker = functools.partial(_in_worker, work, members, self.flow, self.settings)
        return Job(in_worker, then, large=members[0].whole_model)

    def _after_pack(self, group: list[int], finished: Finished) -> _Next:
        """A pack gives only passes. Every other case is queued again, in a smaller group."""
        settled = {group[place]: passed for place, passed in finished.messages}
        for index, passed in settled.items():
            yield (index, passed) if passed else self.of([index])
        left = [index for index in group if index not in settled]
        ours = finished.death.internal_error if finished.death else ""
        half = len(left) // 2
        for part in (
            [[i] for i in left] if ours or len(left) <= _FEW else [left[:half], left[half:]]
        ):
            yield self.of(part, ours)
        yield None

    def _after(
        self, index: int, before: list[Result], internal_error: str, finished: Finished
    ) -> _Next:
        case, cpus = self.cases[index], self.settings.cpus[len(before) :]
        done = [message for message in finished.messages if isinstance(message, Result)]
        logs = [""] * len(cpus) + finished.log.split(_NEXT_CPU)
        *logs, last_log = logs[-len(done) - 1 :]
        for found, log in zip(done, logs, strict=True):
            found.log = "" if found.result.passed else log
        # A processor that the others have left no time for gets a turn of its own.
        has_had_no_turn = done and finished.death and finished.death.timed_out
        if len(done) < len(cpus) and not has_had_no_turn:
            found = self._interrupted(case, cpus[len(done)], replace(finished, log=last_log))
            lowered = found.stage in (Stage.LOAD, Stage.RUN, Stage.COMPARE)
            done += [found] if lowered else map(found.on, cpus[len(done) :])
        for found in done:
            found.internal_error = found.internal_error or internal_error
        if len(done) < len(cpus):
            yield self._rest_of(index, before + done, internal_error)
            yield None
        else:
            yield from self._retried(index, before + done)

    def _retried(self, index: int, found: list[Result]) -> _Next:
        """The first result stands, whatever the second is."""
        case = self.cases[index]
        failures = [r for r in found if r.cpu in case.retried_on and r.result.failed]
        if not (failures := [failure for failure in failures if not failure.broken]):
            yield from self._blamed(index, found)
            return

        def compare(again: list[Result]) -> _Next:
            for failure, second in zip(failures, again, strict=True):
                failure.flaky = second.result.passed
            yield from self._blamed(index, found)

        cpus = tuple(failure.cpu for failure in failures)
        settings = replace(self.settings, cpus=cpus, blame=False, artifact_dir=None)
        once = _Jobs([replace(case, retried_on=())], self.flow, settings, self.on_stage)
        yield None
        yield driver.followed(once.of([0]), compare)

    def _interrupted(self, case: Source, cpu: Cpu, finished: Finished) -> Result:
        flow, prebuilt = self.flow.for_case(case.id), bool(self.settings.pte)
        stage = Stage.LOAD if isinstance(case, StoredCase) else Stage.BUILD
        unstarted = Result(case.id, flow.name, dict(case.params), stage=stage).on(cpu)
        own = [m for m in finished.messages if not isinstance(m, Result) and m[0].cpu == cpu]
        return deaths.result_of(
            replace(finished, messages=own), unstarted, delegates=flow.delegates, prebuilt=prebuilt
        )

    def _blamed(self, index: int, found: list[Result]) -> _Next:
        case = self.cases[index]
        alike: dict[Hashable, list[Result]] = {}
        for one in found:
            if isinstance(case, StoredCase):
                # Placing the blame needs the graph, so a failure that was there keeps its own.
                if one.blame and one.kind_of_failure == case.before.kind_of_failure:
                    one.blame = case.before.blame
                    if one.failing_sets == case.before.failing_sets:
                        one.faults, one.fault_notes = case.before.faults, case.before.fault_notes
            elif self.settings.blame and not self.settings.pte and _may_lie_deeper(one):
                alike.setdefault((one.kind_of_failure, *one.failing_sets), []).append(one)
        yield self._next_question(index, found, list(alike.values()))

    def _next_question(
        self, index: int, found: list[Result], failures: list[list[Result]]
    ) -> _Product | Job[_Product]:
        """One question serves all the processors that failed alike."""
        if not failures:
            return self._explained(index, found)

        def then(finished: Finished) -> _Next:
            for failure in failures[0]:
                _note_blame(failure, finished)
            yield None
            yield self._next_question(index, found, failures[1:])

        return self._job(functools.partial(_ask_blame, failures[0][0]), [self.cases[index]], then)

    def _explained(self, index: int, found: list[Result]) -> _Product | Job[_Product]:
        case, settings = self.cases[index], self.settings
        if (
            isinstance(case, StoredCase)
            or settings.pte
            or not (settings.blame and settings.explain)
        ):
            return index, found

        def job_of(case: NamedCase, flow: Flow, settings: Settings) -> Job[_Product]:
            return _Jobs([case], flow, settings, lambda at: None).of([0])

        def ask(work: Callable[..., None], then: Callable[[Finished], _Next]) -> Job[_Product]:
            return self._job(work, [case], then)

        return driver.Inquiries(case, self.flow, settings, job_of, ask, (index, found)).first()


def _may_lie_deeper(result: Result) -> bool:
    if not result.result.failed or result.figure or result.flaky:
        return False
    return result.blame == Blame.BACKEND or bool(
        result.blame == Blame.PORTABLE and result.failing_sets
    )


def _note_blame(result: Result, finished: Finished) -> None:
    for message in finished.messages:
        if isinstance(message, Blame):
            result.blame = message
        else:
            result.log += f"\nThe blame is a first guess: {message}"
    if death := finished.death:
        result.log += f"\nThe worker that placed the blame ended early: {death.cause}"
        result.internal_error = result.internal_error or death.internal_error


def _in_worker(
    work: Callable[..., None], members: list[Source], flow: Flow, settings: Settings, send: Send
) -> None:
    if settings.start_method != "fork":
        if settings.cache:
            host.start_watching()
        host.set_up(flow, settings, members)
    # Most workers are gone before their garbage matters, and what they inherit is not garbage.
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    work(members, flow, settings, send)


def _with_shortcuts(result: Result) -> Result:
    return replace(result, shortcuts=result.shortcuts or shortcut.taken())


def _run_case(done: int, members: list[Source], flow: Flow, settings: Settings, send: Send) -> None:
    """Sends each stage as a pair, and each finished result by itself."""

    def progress(result: Result, input_set: str | None) -> None:
        send((_with_shortcuts(result), input_set))

    settings = replace(settings, cpus=settings.cpus[done:])
    for found in run_on_each(members[0], flow, settings, progress):
        print(_NEXT_CPU, end="", flush=True)
        send(_with_shortcuts(found))


def _run_pack(members: list[Any], flow: Flow, settings: Settings, send: Send) -> None:
    from etconform.harness.scheduling import packs

    for place, passed in packs.run(members, flow, settings):
        send((place, passed and list(map(_with_shortcuts, passed))))


def _run_row(members: list[Source], flow: Flow, settings: Settings, send: Send) -> None:
    from etconform.harness.scheduling import batches

    for place, results in batches.run(members, flow, settings, send):
        send((place, results and list(map(_with_shortcuts, results))))


def _ask_blame(
    result: Result, members: list[Any], flow: Flow, settings: Settings, send: Send
) -> None:
    from etconform.harness.diagnose import blame

    blame.ask(members[0], flow, settings, result, send)
