"""Decides which networks are judged in segments, and on which calls."""

import functools
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from etconform.harness.checks.segments import SWITCHED_OFF, doubt_after
from etconform.harness.execute import outputs_of
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import cuts
from etconform.harness.prepared import CutNetwork, CutProgram, Prepared
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.cut_programs import cut_programs
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.stages.reference import Announce
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.precision import FLOAT32

# A fault in one layer is often a hundredth of its size by the time that it reaches the output.
_SHARP = 1e-3
_MOST_CALLS = 3


class Cutter:
    """Gives a case's cut programs. Each is lowered once, however many processors ask for it."""

    def __init__(
        self, prepared: Prepared, model: Model, flow: Flow, settings: Settings, folder: Path
    ) -> None:
        self._prepared, self._flow, self._settings, self._folder = prepared, flow, settings, folder
        self._model, self._programs = model, dict[tuple[str, ...], _Remembered]()
        self._out_of_sight = bool(flow.export and model.partitioners is None)
        self._exports = True
        # Is told what is being made, for the progress bar.
        self.announce: Announce = lambda step: None
        if not model.exported and any(_is_wide(model, flow, name) for name in prepared.methods):
            try:
                self._model = prepare.traced(model, Tracker.aside())
            except Failure:
                self._exports = False

    def network(self, executor: Executor | None) -> CutNetwork | None:
        """If a sharp pass needs one. Only to be stored are its programs made at once."""
        model, flow = self._model, self._flow
        if not self._exports:
            return CutNetwork(doubt="it cannot be exported, and so cannot be cut")
        if not (methods := [name for name in _deep_methods(model) if _is_wide(model, flow, name)]):
            return None
        if not self._settings.segments:
            return SWITCHED_OFF
        programs = self._cut([c for m in methods for c in _first_alike(_ordinary_calls(model, m))])
        if self._settings.pte:
            return self._if_ours_agrees(programs, executor)
        if self._out_of_sight:
            return CutNetwork(doubt="export() lowered it out of sight, so no cut copy can be made")
        return _made(programs) if self._settings.stores_programs else CutNetwork(programs)

    def around_failure(self, result: Result) -> CutNetwork | None:
        """The network of the first ordinary call that was wrong, however narrow its budget."""
        if self._out_of_sight or self._settings.pte or not self._settings.segments:
            return None
        wrong = [n for n, o in result.failing_sets.items() if o == Outcome.OUTPUT_MISMATCH_FAIL]
        for method in _deep_methods(self._model) if wrong else ():
            for call in _ordinary_calls(self._model, method):
                if call.name in wrong:
                    return CutNetwork(self._cut([call]))
        return None

    def _cut(self, judged: Sequence[InputSet]) -> "_Remembered":
        made = cut_programs(
            self._model, judged, self._flow, self._folder, lambda step: self.announce(step)
        )
        return self._programs.setdefault(tuple(call.name for call in judged), _Remembered(made))

    @functools.cached_property
    def _ours(self) -> Prepared:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        return prepare.lowered(self._model, self._flow, folder, Tracker.aside())

    def _if_ours_agrees(
        self, programs: Iterable[CutProgram], executor: Executor | None
    ) -> CutNetwork:
        """A user's program cannot be cut. Ours can stand for it, if the two give the same bits."""
        if not self._flow.delegates:
            return CutNetwork(doubt="a finished program cannot be cut. Name its flow with -l")

        def once_agreed() -> Iterator[CutProgram]:
            both = (outputs_of(p, executor, Tracker.aside()) for p in (self._prepared, self._ours))
            pairs = itertools.zip_longest(*(itertools.chain(*outputs) for outputs in both))
            if all(x and y and x.values.tobytes() == y.values.tobytes() for x, y in pairs):
                yield from programs

        doubt = f"its outputs are not those of our own lowering on {self._flow.name}"
        return CutNetwork(once_agreed(), doubt)


class _Remembered:
    """Programs that are made as they are asked for, and can be gone through again."""

    def __init__(self, programs: Iterator[CutProgram]) -> None:
        self._programs, self._made = programs, list[CutProgram | Failure | None]()

    def __iter__(self) -> Iterator[CutProgram]:
        for number in itertools.count():
            if number == len(self._made):
                try:
                    self._made.append(next(self._programs, None))
                except Failure as failure:
                    self._made.append(failure)
            if isinstance(program := self._made[number], Failure):
                raise program
            if program is None:
                return
            yield program


def _made(programs: Iterable[CutProgram]) -> CutNetwork:
    made: list[CutProgram] = []
    try:
        made.extend(programs)
    except Failure as failure:
        return CutNetwork(made, "" if made else doubt_after(failure))
    return CutNetwork(made)


def _deep_methods(model: Model) -> list[str]:
    """The methods that have more than one layer."""
    graphs = {name: method.program.graph for name, method in model.exported.items()}
    return [name for name, graph in graphs.items() if sum(map(cuts.layers_in, graph.nodes)) > 1]


def _is_wide(model: Model, flow: Flow, method: str) -> bool:
    """Whether its budget could hide a fault in one layer. Under float32's precision, any could."""
    graph = model.exported[method].program.graph if model.exported else None
    if flow.precision.bits < FLOAT32.bits or (graph and any(map(cuts.is_coarse, graph.nodes))):
        return True
    shares = (
        expected.budget_share
        for call in _ordinary_calls(model, method)[:1]
        for expected in model.expected[call.name]
        if expected.values.size and expected.dtype != "NoneType"
    )
    return any(share is None or share > _SHARP for share in shares)


def _ordinary_calls(model: Model, method: str) -> list[InputSet]:
    return [c for c in model.built.input_sets if c.method == method and c.origin != Origin.EXTREME]


def _first_alike(calls: Sequence[InputSet]) -> list[InputSet]:
    return [call for call in calls if call.shapes() == calls[0].shapes()][:_MOST_CALLS]
