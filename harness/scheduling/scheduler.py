"""Gives cases to workers, alone or together, and gathers the evidence of each."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness import progress
from etconform.harness.case import AnyCase, NamedCase, StoredCase
from etconform.harness.checks import checking
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Failure, Kind
from etconform.harness.flow import Flow
from etconform.harness.pipeline import path
from etconform.harness.result import AtStage, Check, Stage
from etconform.harness.scheduling import batches, deaths, grouping, host
from etconform.harness.scheduling.together import AtWork, Seen, Together
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send
from etconform.harness.workers.pool import Finished, Job, Task
from etconform.harness.workers.spares import Needs

# Parts a worker's log, so that one processor's complaint is not taken for another's.
_NEXT_CPU = "\n=== etconform: the next processor ===\n"
_OF_A_PROGRAM = (Stage.LOAD, Stage.RUN, Stage.COMPARE)

# Is given a case's position and all its attempts.
Then = Callable[[int, list[Attempt]], Task[None]]


def alone(case: AnyCase, flow: Flow, settings: Settings) -> Task[list[Attempt]]:
    """An attempt on each processor. If a worker dies, a new one takes those that are left."""
    if isinstance(case, StoredCase) and not (case.folder or case.is_outside):
        # It made no program, so nothing will run.
        return list(path.attempts(case, flow, settings))

    def watch(message: AtWork | Attempt) -> None:
        if isinstance(message, AtWork) and (case.whole_model or message.attempt.facts.is_users):
            at = message.attempt
            stage = Stage.SEGMENTS if at.check == Check.SEGMENTS else at.stage
            progress.tell(AtStage(case.id, stage, at.input_set, list(at.facts.all_sets)))

    def on(rest: Settings, needs: Needs) -> Task[tuple[list[Attempt], Sequence[str]]]:
        work = functools.partial(_run_alone, case, flow, rest)
        job = Job(work, case.whole_model, watch, needs, _went_well)
        finished = yield from host.run(job, [case], flow, rest)
        return _attempts(finished, case, flow, rest), finished.company

    is_experiment = not settings.blame
    usual = Needs.NEW if case.likely_fails else Needs.WITHOUT_FAILURES
    needs = Needs.ANY if is_experiment else usual
    done, in_company = list[Attempt](), list[Attempt]()
    while cpus := settings.cpus[len(done) :]:
        attempts, company = yield from on(settings.on(cpus), needs)
        if company and not is_experiment and not batches.went_well(attempts):
            # As in a batch: the failure counts, and the case is run alone too.
            in_company += [replace(a, company=company) for a in attempts if a.has_failed]
            needs = Needs.NEW
        else:
            done += attempts
    return [*in_company, *done]


def _went_well(messages: Sequence[Any]) -> bool:
    seen = [message for message in messages if isinstance(message, Seen)]
    attempts = [message for message in messages if isinstance(message, Attempt)]
    if attempts:
        return batches.went_well(attempts)
    return bool(seen) and all(one.enough for one in seen)


class Scheduler:
    """`earlier` has the evidence that there is already, by position. `host.start` comes first."""

    def __init__(
        self,
        cases: Sequence[AnyCase],
        flow: Flow,
        settings: Settings,
        then: Then,
        earlier: Mapping[int, Sequence[Attempt]] | None = None,
    ) -> None:
        self._cases, self._flow, self._settings = cases, flow, settings
        self._then = then
        self._evidence = defaultdict(list, {at: list(seen) for at, seen in (earlier or {}).items()})

    def task(self) -> Task[None]:
        packs, in_batches = grouping.groups(self._cases, self._flow, self._settings)
        groups = [(group, _pack) for group in packs] + [(g, batches.run) for g in in_batches]
        grouped = {index for group, _ in groups for index in group}
        groups += [([at], _pack) for at in range(len(self._cases)) if at not in grouped]
        groups.sort(key=lambda pair: pair[0][0])
        yield [self._group(group, how, frozenset()) for group, how in groups]

    def _group(self, group: list[int], how: Together, held: frozenset[int]) -> Task[None]:
        """Those that are `held` may yet get evidence from the caller, which then finishes them."""
        if not group[1:]:
            case = self._cases[group[0]]
            attempts = yield from alone(case, self._flow, self._settings)
            self._evidence[group[0]] += attempts
            yield from self._finish(group[0], held)
            return
        enough, left, suspects, joint = yield from self._together(group, how)
        inner = held | set(suspects)
        parts = [[i] for i in group if i not in enough and i not in left]
        parts += grouping.split(left, as_pack=how is _pack)
        yield [
            *(self._finish(index, inner) for index in enough),
            *(self._group(part, how, inner) for part in parts),
        ]
        if joint:
            self._charge(joint, suspects)
        yield [self._finish(index, held) for index in suspects]

    def _together(
        self, group: list[int], how: Together
    ) -> Task[tuple[list[int], list[int], list[int], Attempt | None]]:
        """Those that are done, and those not begun. Then the suspects of a failure, and that."""
        cases = [self._cases[index] for index in group]
        work = functools.partial(how, cases, self._flow, self._settings)
        # What fails in a batch names its company, so nothing else may have come before.
        needs = Needs.WITHOUT_FAILURES if how is _pack else Needs.NEW
        job = Job(work, watch=lambda message: True, needs=needs, went_well=_went_well)
        finished = yield from host.run(job, cases, self._flow, self._settings)
        seen = {group[m.place]: m for m in finished.messages if isinstance(m, Seen)}
        for index, message in seen.items():
            self._evidence[index] += message.attempts
        unstarted = AtWork([0], checking.unstarted(cases[0], self._flow, self._settings))
        *_, last = unstarted, *(m for m in finished.messages if isinstance(m, AtWork))
        if finished.death:
            deaths.add(finished.death, finished.log, last.attempt)
        suspects = [group[place] for place in last.places if group[place] not in seen]
        if not (suspects and _counts(last.attempt, len(suspects))):
            suspects = []
        last.attempt.facts.log = finished.log
        is_ours = any(failure.internal_error for failure in last.attempt.failures)
        lone = suspects if is_ours or not suspects[1:] else []
        left = [index for index in group if index not in seen and index not in lone]
        enough = [index for index, message in seen.items() if message.enough]
        return enough, left, suspects, last.attempt if suspects else None

    def _charge(self, joint: Attempt, suspects: list[int]) -> None:
        """A failure of several counts against each, unless one fails so in smaller company."""
        cpu, failure = joint.facts.cpu, joint.failures[-1]
        of_cpu = {i: [a for a in self._evidence[i] if a.facts.cpu == cpu] for i in suspects}
        if not suspects[1:]:
            self._evidence[suspects[0]].insert(0, joint)
            return
        later = (f for attempts in of_cpu.values() for a in attempts for f in a.failures)
        if any(_is_alike(failure, other) for other in later):
            return
        for index, attempts in of_cpu.items():
            company = [self._cases[other].id for other in suspects if other != index]
            facts = replace(attempts[-1].facts, log=joint.facts.log, outputs=[])
            shared = replace(joint, facts=facts, company=company)
            self._evidence[index].insert(0, shared)

    def _finish(self, index: int, held: frozenset[int]) -> Task[None]:
        if index not in held:
            yield from self._then(index, self._evidence.pop(index))


def _counts(attempt: Attempt, case_count: int) -> bool:
    """The limits are for one case, so a pack that passes them in lowering was only too large."""
    too_large = case_count > 1 and attempt.stage not in _OF_A_PROGRAM
    return attempt.has_failed and not (too_large and attempt.failures[-1].kind == Kind.OVERRUN)


def _is_alike(joint: Failure, other: Failure) -> bool:
    if joint.internal_error or not other.outcome.failed:
        return False
    return joint.outcome == other.outcome or joint.stage == other.stage


def _attempts(finished: Finished, case: AnyCase, flow: Flow, settings: Settings) -> list[Attempt]:
    """Those that a lone case's worker finished, and the one that it died in."""
    cpus = settings.cpus
    done = [message for message in finished.messages if isinstance(message, Attempt)]
    *logs, last_log = ([""] * len(cpus) + finished.log.split(_NEXT_CPU))[-len(done) - 1 :]
    for attempt, log in zip(done, logs, strict=True):
        attempt.facts.log = log or attempt.facts.log
    death = finished.death
    # A processor that the others have left no time for gets a turn of its own.
    if not death or len(done) == len(cpus) or (done and death.timed_out):
        return done
    since = itertools.takewhile(lambda m: isinstance(m, AtWork), reversed(finished.messages))
    unstarted = checking.unstarted(case, flow, settings.on(cpus[len(done) :]))
    attempt = next((message.attempt for message in since), unstarted)
    deaths.add(death, last_log, attempt)
    has_a_program = attempt.finished or attempt.stage in _OF_A_PROGRAM
    return done + ([attempt] if has_a_program else list(map(attempt.on, cpus[len(done) :])))


def _run_alone(case: AnyCase, flow: Flow, settings: Settings, send: Send) -> None:
    for attempt in path.attempts(case, flow, settings, lambda so_far: send(AtWork([0], so_far))):
        print(_NEXT_CPU, end="", flush=True)
        send(attempt)


def _pack(cases: Sequence[NamedCase], flow: Flow, settings: Settings, say: Any) -> None:
    """Imported in the worker, since it needs torch."""
    from etconform.harness.scheduling import packs

    packs.run(cases, flow, settings, say)
