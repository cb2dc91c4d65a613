"""The one path from a case to its evidence: it is lowered once, and checked on each processor."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from etconform.harness import shortcut
from etconform.harness.bundle import artifact
from etconform.harness.cache.entries import Cache
from etconform.harness.case import AnyCase, NamedCase, StoredCase
from etconform.harness.checks import checking, verdict
from etconform.harness.checks.subject import Subject
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Failure, Kind
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.processors.placing import placed
from etconform.harness.result import Blame, Check, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import stored
from etconform.harness.sources.made import Made
from etconform.harness.tracker import Progress, Tracker
from etconform.harness.workers import memory

if TYPE_CHECKING:
    from etconform.harness.stages.build import BuiltCase

_OTHER_TENSORS = "lowered again, since its tensors changed"


def run_case(case: AnyCase, flow: Flow, settings: Settings) -> Result:
    """In this process, for settings with one processor."""
    return verdict.decide(list(attempts(case, flow, settings)))


def attempts(
    case: AnyCase,
    flow: Flow,
    settings: Settings,
    progress: Progress = lambda attempt: None,
    company: Sequence[str] = (),
) -> Iterator[Attempt]:
    """In this process, which a backend may kill: `progress` is told of each stage first."""
    first, made = Tracker(checking.unstarted(case, flow, settings), progress), None
    flow, first.attempt.company = flow.for_case(case.id), company
    first.facts.shortcuts, first.facts.stepped_aside = shortcut.taken(), shortcut.stepped_aside()
    if case.whole_model or first.facts.is_users:
        memory.reuse_large_blocks()
    with tempfile.TemporaryDirectory() as folder:
        with first.ending():
            made = _made(case, flow, settings, Path(folder), first)
        first.fall_silent()
        for cpu in settings.cpus:
            tracker = Tracker(first.attempt.on(cpu), progress)
            # What lowering took counts once.
            first.facts.times = {}
            if made:
                with tracker.ending():
                    # An experiment may only lower, whatever processor its case was meant for.
                    on_cpu = placed(flow, cpu, settings.runtime) if flow.executor else flow
                    checking.run(Subject(made, on_cpu, settings, tracker))
            # A bundle holds its inputs already, and is replayed with no torch.
            if made and (isinstance(case, NamedCase) or case.cached):
                calls, has_state = made.prepared.calls, made.prepared.has_state
                _save_input(calls, has_state, tracker.attempt.failures, tracker.facts, settings)
            yield tracker.attempt


def _save_input(
    calls: Sequence[PreparedCall],
    has_state: bool,
    failures: Sequence[Failure],
    facts: Result,
    settings: Settings,
) -> None:
    if failures and facts.explored_sets and settings.failing_inputs:
        from etconform.harness.sources import failing_inputs

        failing_inputs.save_first(calls, has_state, failures, facts, settings.failing_inputs)


def _made(case: AnyCase, flow: Flow, settings: Settings, folder: Path, tracker: Tracker) -> Made:
    named = case.cached if isinstance(case, StoredCase) else case
    if isinstance(case, StoredCase) and not case.is_outside:
        return stored.made(case, tracker)
    # These import torch, which a replay does without.
    from etconform.harness.sources import building

    assert named
    built = building.built(named, flow, settings, tracker)
    made = _of_built(case, named, built, flow, settings, folder, tracker)
    return replace(made, metric=building.metric_of(built))


def _of_built(
    case: AnyCase,
    named: NamedCase,
    built: "BuiltCase",
    flow: Flow,
    settings: Settings,
    folder: Path,
    tracker: Tracker,
) -> Made:
    from etconform.harness.sources import tensors

    if named.is_outside and (settings.cache or settings.resumable):
        tracker.facts.tensors_sha256 = tensors.digest(built, tracker)
    if isinstance(case, StoredCase):
        if case.before.tensors_sha256 != tracker.facts.tensors_sha256:
            raise Failure(Outcome.SKIPPED, Stage.BUILD, Blame.CASE, _OTHER_TENSORS, kind=Kind.STALE)
        return stored.made(case, tracker)
    cache = Cache(flow, settings) if settings.cache else None
    cache = cache if cache and cache.takes(case) else None
    if cache and (made := _cached(case, cache, settings, tracker)):
        return made
    from etconform.harness.sources import fresh

    try:
        made = fresh.made(case, built, flow, settings, folder, tracker)
    except Failure as failure:
        _save_input(
            failure.calls, bool(list(built.module.buffers())), [failure], tracker.facts, settings
        )
        if cache and not failure.broken:
            ended = replace(tracker.attempt, failures=[failure])
            _note(tracker, cache.keep(case, None, verdict.decide([ended])))
        raise
    if cache or settings.artifact_dir:
        whole = _with_network(made, flow, tracker)
        if cache:
            _note(tracker, cache.keep(case, whole, tracker.facts))
        if settings.artifact_dir:
            _store(whole, settings.artifact_dir, tracker.facts)
    return made


def _cached(case: NamedCase, cache: Cache, settings: Settings, tracker: Tracker) -> Made | None:
    """A case that made no program is lowered again here, since its failure is to be diagnosed."""
    if isinstance(found := cache.find(case), str):
        _note(tracker, found)
    elif found.before.tensors_sha256 != tracker.facts.tensors_sha256:
        _note(tracker, _OTHER_TENSORS)
    elif found.folder:
        if settings.artifact_dir:
            target = artifact.folder_of(settings.artifact_dir, tracker.facts)
            shutil.copytree(found.folder, target, dirs_exist_ok=True)
        return stored.made(found, tracker)
    return None


def _note(tracker: Tracker, of_the_cache: str) -> None:
    tracker.facts.cache_note = of_the_cache or tracker.facts.cache_note


def _with_network(made: Made, flow: Flow, tracker: Tracker) -> Prepared:
    """What is stored must hold all that its checks will ask for."""
    from etconform.harness.sources import cutting

    with tracker.working_for(Check.SEGMENTS):
        network = made.network(flow.executor, tracker, ())
        return replace(made.prepared, network=network and cutting.at_once(network))


def _store(prepared: Prepared, bundle: Path, facts: Result) -> None:
    folder = artifact.folder_of(bundle, facts)
    try:
        facts.artifact = artifact.store(folder, prepared)
    except (OSError, TypeError) as error:
        message = f"cannot store {folder}: {error}"
        raise Failure(Outcome.UNKNOWN_FAIL, Stage.LOAD, None, message) from None
