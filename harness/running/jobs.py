"""Gives the pool its jobs: each case or pack, and then the question of blame for a failure."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness.case import Source, StoredCase
from etconform.harness.flow import Flow
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import AtStage, Blame, Result, Stage
from etconform.harness.running import crash_report, host
from etconform.harness.settings import Settings
from etconform.harness.workers import pool
from etconform.harness.workers.isolation import Send
from etconform.harness.workers.pool import Finished, Job

# Halving a pack of so few costs more than running each alone.
_FEW = 4

# A case's position and its result, or None to show that work goes on.
_Product = tuple[int, Result] | None
_Next = Iterator[_Product | Job[_Product]]


def results(
    cases: Sequence[Source],
    flow: Flow,
    settings: Settings,
    on_retry: Callable[[], None] = lambda: None,
    on_stage: Callable[[AtStage], None] = lambda at: None,
) -> Generator[tuple[int, Result], None, None]:
    """Each case's position and its result, as they finish. `host.start` comes first."""
    jobs, lowered = _Jobs(cases, flow, settings, on_stage), []
    for index, case in enumerate(cases):
        if isinstance(case, StoredCase) and not case.before.artifact:
            # It made no program, and ends as it did then.
            yield index, case.before
        else:
            lowered.append(index)
    with contextlib.closing(pool.run(map(jobs.of, jobs.groups(lowered)), settings)) as products:
        for product in products:
            if product:
                yield product
            else:
                on_retry()


def result(case: Source, flow: Flow, settings: Settings) -> Result:
    [(_, found)] = results([case], flow, settings)
    return found


@dataclass(frozen=True)
class _Jobs:
    cases: Sequence[Source]
    flow: Flow
    settings: Settings
    on_stage: Callable[[AtStage], None]

    def groups(self, indices: list[int]) -> list[list[int]]:
        """Those that share a program. Neighbours tend to fail together."""
        flow, most = self.flow, self.settings.pack
        packable = [
            i for i in indices if self.cases[i].packable and not flow.cases.get(self.cases[i].id)
        ]
        alone = flow.quantizes or flow.partitions is not None or self.settings.artifact_dir
        if not packable or alone or not flow.executor or self._only_lowers():
            packable = []
        packs = [packable[at : at + most] for at in range(0, len(packable), most)]
        return sorted([*packs, *([i] for i in set(indices) - set(packable))])

    def of(self, group: list[int], internal_error: str = "") -> Job[_Product]:
        """`internal_error` is that of a pack which these were in."""
        members = [self.cases[index] for index in group]
        if group[1:]:
            return self._job(_run_pack, members, functools.partial(self._after_pack, group))
        job = self._job(
            _run_case, members, functools.partial(self._after, group[0], internal_error)
        )
        return replace(job, watch=self._watch) if job.large else job

    def _watch(self, message: tuple[Result, str | None]) -> None:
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

    def _after(self, index: int, internal_error: str, finished: Finished) -> _Next:
        case, prebuilt = self.cases[index], bool(self.settings.pte)
        flow = self.flow.for_case(case.id)
        stage = Stage.LOAD if isinstance(case, StoredCase) else Stage.BUILD
        unstarted = Result(case.id, flow.name, dict(case.params), stage=stage)
        found = crash_report.result_of(
            finished, unstarted, delegates=flow.delegates, prebuilt=prebuilt
        )
        found.internal_error = found.internal_error or internal_error
        if isinstance(case, StoredCase):
            # Placing the blame needs the graph, so a failure that was there before keeps its own.
            if found.blame and found.kind_of_failure == case.before.kind_of_failure:
                found.blame = case.before.blame
        elif self.settings.blame and not prebuilt and _may_lie_deeper(found):
            work = functools.partial(_ask_blame, found)
            yield self._job(work, [case], functools.partial(_after_blame, index, found))
            return
        yield index, found


def _may_lie_deeper(result: Result) -> bool:
    if not result.result.failed or result.figure:
        return False
    return result.blame == Blame.BACKEND or bool(
        result.blame == Blame.PORTABLE and result.failing_sets
    )


def _after_blame(index: int, result: Result, finished: Finished) -> _Next:
    for message in finished.messages:
        if isinstance(message, Blame):
            result.blame = message
        else:
            result.log += f"\nThe blame is a first guess: {message}"
    if death := finished.death:
        result.log += f"\nThe worker that placed the blame ended early: {death.cause}"
        result.internal_error = result.internal_error or death.internal_error
    yield index, result


def _in_worker(
    work: Callable[..., None], members: list[Source], flow: Flow, settings: Settings, send: Send
) -> None:
    if settings.start_method != "fork":
        host.set_up(flow, settings, members)
    # Most workers are gone before their garbage matters, and what they inherit is not garbage.
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    work(members, flow, settings, send)


def _with_shortcuts(result: Result) -> Result:
    return replace(result, shortcuts=result.shortcuts or host.taken_shortcuts)


def _run_case(members: list[Source], flow: Flow, settings: Settings, send: Send) -> None:
    def progress(result: Result, input_set: str | None) -> None:
        send((_with_shortcuts(result), input_set))

    progress(run_case(members[0], flow, settings, progress), None)


def _run_pack(members: list[Any], flow: Flow, settings: Settings, send: Send) -> None:
    from etconform.harness.pipeline import packing

    for place, passed in packing.run(members, flow, settings):
        send((place, passed and _with_shortcuts(passed)))


def _ask_blame(
    result: Result, members: list[Any], flow: Flow, settings: Settings, send: Send
) -> None:
    from etconform.harness.pipeline import blame

    blame.ask(members[0], flow, settings, result, send)
