"""Runs new cases for a time, as the work of a flow's process. What they reach guides the next."""

import contextlib
import functools
import itertools
import random
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.errors import UsageError
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.fuzzer import corpus, measuring, reproducers, source
from etconform.harness.fuzzer.corpus import Corpus, Entry
from etconform.harness.fuzzer.judging import Judge
from etconform.harness.fuzzer.messages import Kept, Tried
from etconform.harness.fuzzer.model import Model
from etconform.harness.fuzzer.sampling import Sampler
from etconform.harness.running import results
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers import reach
from etconform.harness.workers.isolation import Send

# Models for each worker, between two looks at the clock.
_ROUND = 8
# Operators for each worker in that time, and the samples that each has if they share a program.
_SINGLE_TURNS, _PACKED_TURNS, _PACK = 32, 1, 16
# Of the models. The rest are fresh.
_OF_THE_CORPUS, _OF_REPRODUCERS = 0.45, 0.1
# Explaining a failure costs several cases, so past this share the guard goes on.
_MOST_KNOWN_FAILURES = 1 / 12


@dataclass(frozen=True)
class Campaign:
    """
    Attributes:
        samples: Gives those of one operator, by its number. Adding `operators` gives more of it.
        fresh: Gives a model for a seed, or None.
        mutant: Gives one for another model and a seed, or None.
        family: Gives the family whose signatures an ATen overload shares.
        known: The headings of the baselines.
        cover: The packages whose branches count, if not the flow's own.
        corpus: The folder that keeps it.
    """

    samples: Callable[[int], list[NamedCase]]
    operators: int
    fresh: Callable[[str], Model | None]
    mutant: Callable[[Model, str], Model | None]
    family: Callable[[str], str]
    known: Collection[str]
    seconds: float
    cover: Sequence[str] = ()
    corpus: Path | None = None


@dataclass(frozen=True)
class _Order:
    """For a model: a mutant if it has a parent, which may be a reproducer's file."""

    seed: str
    parent: Model | Path | None
    needs_guard: bool


def fuzz(campaign: Campaign, flow: Flow, settings: Settings, send: Send) -> None:
    """Sends each `Tried`, a `Kept` after each round, and None to show that work goes on."""
    deadline = time.monotonic() + campaign.seconds
    fuzzer = Fuzzer(campaign, flow, settings, send)
    host.start(flow, settings)
    with tempfile.TemporaryDirectory() as folder, measured(campaign.cover, folder, flow, settings):
        while True:
            fuzzer.run_round()
            if time.monotonic() > deadline:
                return


@contextlib.contextmanager
def measured(cover: Sequence[str], folder: str, flow: Flow, settings: Settings) -> Iterator[None]:
    """After `host.start`, so that the flow keeps its shortcuts."""
    work = functools.partial(measuring.files, flow, cover, settings)
    files = driver.drive(driver.value(Call(work, flow, settings)), settings)
    if isinstance(files, Failure):
        raise UsageError(f"cannot tell what to measure: {files}. Name it with --cover PACKAGE")
    reach.start(reach.Scope(files, folder))
    try:
        if settings.start_method == "fork":
            # Else each worker would ask anew, of every file that it runs, whether it is measured.
            host.warm_up(flow, settings)
        yield
    finally:
        reach.stop()


class Fuzzer:
    def __init__(self, campaign: Campaign, flow: Flow, settings: Settings, send: Send) -> None:
        self._campaign, self._flow, self._settings, self._send = campaign, flow, settings, send
        self._judge = Judge(campaign.known, campaign.family, flow, settings)
        self._corpus = Corpus(campaign.corpus)
        self._sampler = Sampler(campaign.operators)
        self._stored = self._corpus.stored()
        self._random = random.Random(settings.seed)
        self._reproducers = reproducers.of(flow, self._random)
        self._tried, self._known_failures = set[str](), 0

    def run_round(self) -> None:
        self._run_samples()
        driver.drive(self._run_models(), self._settings, lambda: self._send(None))
        self._send(Kept(len(self._corpus)))

    def _run_samples(self) -> None:
        flow, settings = self._flow, replace(self._settings, pack=self._settings.pack or _PACK)
        # Samples that share no program gain nothing from being of one operator.
        is_packed = not (flow.quantizes or flow.why_only_lowers())
        count = settings.jobs * (_PACKED_TURNS if is_packed else _SINGLE_TURNS)
        turns = [self._sampler.next(self._random) for _ in range(count)]
        cases = [
            (turn, measuring.labelled(replace(case, retried_on=settings.cpus), _label(turn)))
            for turn in turns
            for case in self._samples(*turn, is_packed)
        ]
        found = results.of([case for _, case in cases], flow, settings, self._send)
        delegated = set[tuple[int, int]]()
        for done in sorted(found, key=lambda done: done.position):
            self._send(self._judge.of_sample(done.results[0], done.attempts))
            if done.results[0].partitions:
                delegated.add(cases[done.position][0])
        for turn in turns:
            self._sampler.note(turn[0], measuring.arcs(_label(turn)), turn in delegated)

    def _samples(self, operator: int, turn: int, is_packed: bool) -> list[NamedCase]:
        samples = self._campaign.samples(operator + turn * self._campaign.operators)
        if is_packed:
            return samples
        # The first is of the usual dtype and sizes, which a backend is most likely to take.
        return self._random.sample(samples, 1) if turn else samples[-2:-1]

    def _run_models(self) -> Diagnosis[None]:
        count = _ROUND * self._settings.jobs
        stored = {path: self._stored.pop(path) for path in list(self._stored)[:count]}
        if entries := list(stored.values()):
            work = functools.partial(corpus.check, stored)
            if failure := (yield from driver.value(Call(work, self._flow, self._settings))):
                raise UsageError(f"one of {', '.join(map(str, stored))} is damaged: {failure}")
        orders = [self._order() for _ in range(count - len(entries))]
        made = yield [self._made(orders[at : at + _ROUND]) for at in range(0, len(orders), _ROUND)]
        by_digest = {entry.model.digest: entry for entry in itertools.chain(entries, *made)}
        new = {digest: entry for digest, entry in by_digest.items() if digest not in self._tried}
        self._tried.update(new)
        ended: list[Tried] = yield [self._run(entry) for entry in new.values()]
        for (digest, entry), tried in zip(new.items(), ended, strict=True):
            result = tried.result
            self._known_failures += bool(result.faults)
            # The mutants of one that fails for another reason would fail for it too.
            if result.faults or not result.result.failed:
                kept = Entry(entry.model, needs_guard=bool(result.faults) or entry.needs_guard)
                self._corpus.offer(kept, measuring.arcs(digest))

    def _run(self, entry: Entry) -> Diagnosis[Tried]:
        case = measuring.labelled(source.named_case(entry.model), entry.model.digest)
        tried = yield from self._judge.of_model(entry, case)
        self._send(tried)
        return tried

    def _order(self) -> _Order:
        seed, share = str(self._random.getrandbits(64)), self._random.random()
        is_drowning = self._known_failures > _MOST_KNOWN_FAILURES * len(self._tried)
        if share < _OF_REPRODUCERS and self._reproducers:
            self._reproducers.append(path := self._reproducers.pop(0))
            return _Order(seed, path, needs_guard=True)
        if share < _OF_REPRODUCERS + _OF_THE_CORPUS and self._corpus:
            parent = self._corpus.parent(self._random)
            return _Order(seed, parent.model, parent.needs_guard or is_drowning)
        return _Order(seed, None, is_drowning)

    def _made(self, orders: Sequence[_Order]) -> Diagnosis[list[Entry]]:
        """In a worker, since eager may crash on what is drawn."""
        work = functools.partial(_make, self._campaign.fresh, self._campaign.mutant, orders)
        made = yield from driver.value(Call(work, self._flow, self._settings))
        return [] if isinstance(made, Failure) else made


def _label(turn: tuple[int, int]) -> str:
    return "_".join(map(str, turn))


def _make(
    fresh: Callable[[str], Model | None],
    mutant: Callable[[Model, str], Model | None],
    orders: Sequence[_Order],
    _: Any,
) -> list[Entry]:
    entries = []
    for order in orders:
        parent = (
            reproducers.model_of(order.parent) if isinstance(order.parent, Path) else order.parent
        )
        if model := (parent and mutant(parent, order.seed)) or fresh(order.seed):
            entries.append(Entry(model, order.needs_guard))
    return entries
