"""Runs a cut program: on the reference's values, and then with each segment fed by the last."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from etconform.harness import execute
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import CutMethod, CutProgram, Piece, PreparedCall
from etconform.harness.stats import Segment
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Array, Output


@dataclass(frozen=True)
class Sides:
    """The outputs of one call, each side as one array. `noise` is the reference's."""

    uncut: Array
    cut: Array
    wanted: Array
    noise: Array

    @classmethod
    def joined(cls, parts: Sequence["Sides"]) -> "Sides":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate([a.ravel() for a in column]) for column in columns))


@dataclass
class CutRun:
    """What a cut program did.

    Attributes:
        wrong: The wrong segments of the first call that has any.
        chained: For each call, every value that it gave when each segment fed the next.
        sides: For each of those calls that has outputs, how they compare.
    """

    program: CutProgram
    wrong: list[Segment] = field(default_factory=list)
    budget_used: float = 0.0
    chained: dict[str, dict[str, Output]] = field(default_factory=dict)
    sides: dict[str, Sides] = field(default_factory=dict)


# What the program has computed so far. For any other value, it is given the reference's.
_Values = dict[str, Output | None]
# Calls a piece that is loaded.
_Loaded = Callable[[PreparedCall], Sequence[Output]]


def run(
    program: CutProgram,
    calls: Sequence[PreparedCall],
    outputs: Mapping[str, Sequence[Output]],
    executor: Executor,
    tracker: Tracker,
) -> CutRun:
    """`calls` and `outputs` are the uncut program's."""
    found, misshapen = CutRun(program), False
    wrong: dict[str, list[Segment]] = {name: [] for name in program.calls}
    loaded: dict[int, _Loaded] = {}
    for piece in (piece for method in program.methods for piece in method.pieces):
        loaded[id(piece)], planned = _load(piece, executor, tracker)
        for call, given in zip(piece.prepared.calls, planned, strict=True):
            verdict = compare(given, call.expected, executor.has_half_arithmetic())
            misshapen |= any(not mismatch.is_of_values for mismatch in verdict.mismatches)
            used = (stats.budget_used or 0.0 for stats in verdict.stats)
            found.budget_used = max([found.budget_used, *used])
            wrong[call.name] += [
                replace(piece.gives[m.output or 0].segment, input_set=call.name, detail=m.detail)
                for m in verdict.mismatches
            ]
    found.wrong = next((wrong[name] for name in program.calls if wrong[name]), [])
    methods, by_name = {m.name: m for m in program.methods}, {call.name: call for call in calls}
    state: _Values = {}
    for name in () if misshapen else program.calls:
        if name not in outputs:
            break
        call, method = by_name[name], methods[by_name[name].method]
        values = dict(state)
        # Any other executor gave the uncut program the reference's values.
        for place, source, at in call.carried if executor.takes_further_calls else ():
            values[method.inputs[place]] = outputs[source][at]
        chained = found.chained[name] = {}
        for piece in method.pieces:
            chained |= _chain(piece, loaded[id(piece)], name, values)
        state |= {buffer: values.get(value) for buffer, value in method.writes}
        if parts := list(_sides(method, chained, call, outputs[name])):
            found.sides[name] = Sides.joined(parts)
    return found


def _load(
    piece: Piece, executor: Executor, tracker: Tracker
) -> tuple[_Loaded, list[Sequence[Output]]]:
    """Also makes its planned calls."""
    waiting: list[PreparedCall] = []
    ran = execute.run_program(piece.prepared, executor, tracker, iter(waiting.pop, None))

    def next_outputs() -> Sequence[Output]:
        _, outputs = next(ran)
        if isinstance(outputs, Failure):
            raise outputs
        return outputs

    def call(further: PreparedCall) -> Sequence[Output]:
        waiting.append(further)
        return next_outputs()

    return call, [next_outputs() for _ in piece.prepared.calls]


def _chain(piece: Piece, loaded: _Loaded, name: str, values: _Values) -> dict[str, Output]:
    """Each round settles one more level, and adds it to `values`."""
    planned, settled = next(call for call in piece.prepared.calls if call.name == name), {}
    for level in sorted({value.level for value in piece.gives}):
        pairs = zip(map(values.get, piece.takes), planned.inputs, strict=True)
        inputs = [raw.of_output(computed) if computed else wanted for computed, wanted in pairs]
        outputs = loaded(replace(planned, inputs=inputs))
        for value, output in zip(piece.gives, outputs, strict=True):
            if value.level == level:
                settled[value.name] = values[value.name] = output
    return settled


def _sides(
    method: CutMethod, chained: Mapping[str, Output], call: PreparedCall, uncut: Sequence[Output]
) -> Iterator[Sides]:
    # From the end: a write that changes nothing may be dropped from the graph.
    triples = zip(method.finals[::-1], uncut[::-1], call.expected[::-1], strict=False)
    for final, output, wanted in triples:
        if final and output.values.shape == chained[final].values.shape == wanted.values.shape:
            noise = wanted.budget.noise if wanted.budget else np.zeros(output.values.shape)
            yield Sides(output.values, chained[final].values, wanted.values, noise)
