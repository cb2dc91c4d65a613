"""Decides which networks are judged in segments, and on which calls."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import cuts
from etconform.harness.prepared import SWITCHED_OFF, CutNetwork, CutProgram, weak_reason_after
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.cut_programs import cut_programs
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.precision import FLOAT32

# A fault in one layer is often a hundredth of its size by the time that it reaches the output.
_SHARP = 1e-3
_MOST_CALLS = 3


class Cutter:
    """Gives a case's cut programs. Each is lowered once, however many processors ask for it.

    An `obstacle` is the reason that none can be made.
    """

    def __init__(
        self, model: Model, flow: Flow, settings: Settings, folder: Path, obstacle: str = ""
    ) -> None:
        self._model, self._flow, self._settings, self._folder = model, flow, settings, folder
        self._obstacle, self._programs = obstacle, dict[tuple[str, ...], _Remembered]()
        self._tracker = Tracker.aside()

    def network(
        self, executor: Executor | None, tracker: Tracker, wrong: Sequence[str | None]
    ) -> CutNetwork | None:
        """If a sharp pass needs one, or a wrong output may be placed by one."""
        self._tracker = tracker
        if not (model := self.traced):
            return CutNetwork(doubt="it cannot be exported, and so cannot be cut")
        deep = _deep_methods(model)
        if self._settings.segments and not self._obstacle:
            # However narrow its budget.
            for call in (c for method in deep for c in _ordinary_calls(model, method)):
                if call.name in wrong:
                    return CutNetwork(self._cut(model, [call]))
        if not (methods := [name for name in deep if _is_wide(model, self._flow, name)]):
            return None
        if not self._settings.segments:
            return SWITCHED_OFF
        if self._obstacle:
            return CutNetwork(doubt=self._obstacle)
        calls = [call for name in methods for call in _first_alike(_telling_calls(model, name))]
        return CutNetwork(self._cut(model, calls))

    @functools.cached_property
    def traced(self) -> Model | None:
        """With its graphs, if they could matter. None if it has none, and cannot be exported."""
        model = self._model
        if model.exported or not any(_is_wide(model, self._flow, m) for m in model.built.examples):
            return model
        try:
            return prepare.traced(model, self._tracker.beside())
        except Failure:
            return None

    def _cut(self, model: Model, judged: Sequence[InputSet]) -> "_Remembered":
        made = cut_programs(model, judged, self._flow, self._folder, lambda: self._tracker.beside())
        return self._programs.setdefault(tuple(call.name for call in judged), _Remembered(made))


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


def at_once(network: CutNetwork) -> CutNetwork:
    """With all its programs made, to be stored."""
    made: list[CutProgram] = []
    try:
        made.extend(network.programs)
    except Failure as failure:
        return CutNetwork(made, "" if made else weak_reason_after(failure))
    return CutNetwork(made, network.doubt)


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
        for call in _telling_calls(model, method)[:1]
        for expected in model.expected[call.name]
        if expected.values.size and expected.dtype != "NoneType"
    )
    return any(share is None or share > _SHARP for share in shares)


def _ordinary_calls(model: Model, method: str) -> list[InputSet]:
    return [c for c in model.built.input_sets if c.method == method and c.origin != Origin.EXTREME]


def _telling_calls(model: Model, method: str) -> list[InputSet]:
    """The given ones, unless they show nothing. Cutting costs too much for all."""
    calls = _ordinary_calls(model, method)
    explored = [call for call in calls if call.origin == Origin.EXPLORED]
    if model.is_blank and explored:
        return [min(explored, key=lambda call: call.shapes() != calls[0].shapes())]
    return calls[: len(calls) - len(explored)]


def _first_alike(calls: Sequence[InputSet]) -> list[InputSet]:
    return [call for call in calls if call.shapes() == calls[0].shapes()][:_MOST_CALLS]
