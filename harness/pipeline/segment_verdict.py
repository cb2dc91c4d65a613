"""Judges a network by its cut programs, and ties the uncut one to them. It needs no torch."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.pipeline import execute
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import CutNetwork, CutProgram, Prepared, PreparedCall
from etconform.harness.result import Agreement, Outcome, Segment, Segments, Stage
from etconform.harness.settings import Settings
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import compare, error_stats
from etconform.harness.verdict.expected import Array, Expected, Output

Outputs = Mapping[str, Sequence[Output]]

SWITCHED_OFF = CutNetwork(doubt="segments are off")

# How many times further from the reference than its cut copies the uncut program may be.
_CLOSE, _FAR, _FEWEST_ELEMENTS = 3, 8, 16
# A change of this share of a budget counts, if it is this well correlated with the value.
_NOTICEABLE, _LEANING = 0.25, 0.3


@dataclass
class _Run:
    """What a cut program did. `chained` has its last outputs when each segment fed the next."""

    program: CutProgram
    wrong: list[Segment] = field(default_factory=list)
    budget_used: float = 0.0
    chained: dict[str, Sequence[Output]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Whole:
    """The uncut program's outputs, and what was expected of them, by input set."""

    outputs: Outputs
    expected: Mapping[str, Sequence[Expected]]

    def pairs(self, run: _Run) -> Iterator[tuple[Array, Array, Expected]]:
        """The uncut program's value, the cut one's, and the reference's."""
        finals = run.program.finals
        for name, chained in run.chained.items():
            own, wanted = self.outputs[name][-len(finals) :], self.expected[name][-len(finals) :]
            for at, output, expected in zip(finals, own, wanted, strict=False):
                if at is not None and output.values.shape == chained[at].values.shape:
                    yield output.values, chained[at].values, expected

    def sides(self, run: _Run) -> tuple[Array, Array, Array, Array] | None:
        """Those three and the reference's noise, each as one array."""
        rows = [
            (uncut, cut, e.values, e.budget.noise if e.budget else np.zeros(cut.shape))
            for uncut, cut, e in self.pairs(run)
        ]
        joined = [np.concatenate([a.ravel() for a in side]) for side in zip(*rows, strict=True)]
        return (joined[0], joined[1], joined[2], joined[3]) if joined else None


def sharpen(
    prepared: Prepared,
    outputs: Outputs,
    executor: Executor | None,
    settings: Settings,
    tracker: Tracker,
) -> None:
    """Follows `execute`. It may fail a pass, or make it sharp. It softens no failure."""
    result, passed = tracker.result, tracker.result.result.passed
    mismatch = result.result == Outcome.OUTPUT_MISMATCH_FAIL and result.failing_sets
    if not (executor and prepared.networks and (passed or mismatch)):
        return
    tracker.progress(replace(result, stage=Stage.SEGMENTS), None)
    started, whole = (
        time.perf_counter(),
        _Whole(outputs, {c.name: c.expected for c in prepared.calls}),
    )
    networks = prepared.networks if settings.segments else [SWITCHED_OFF]
    each = [_judge(network, whole, executor) for network in networks]
    result.times[Stage.SEGMENTS] = round(time.perf_counter() - started, 6)
    worst = max(each, key=lambda s: (bool(s.wrong), bool(s.doubt), s.agreement != Agreement.EXACT))
    result.segments = replace(worst, count=sum(own.count for own in each))
    for stats in result.outputs:
        stats.weak = bool(worst.doubt)
    if worst.wrong:
        first, *more = worst.wrong
        fused = ", which is right when cut further" * bool(first.only_fused and first.operators)
        others = f"\n{len(more)} more of the {worst.count} segments are wrong" * bool(more)
        message = f'{first}{fused}, input set "{first.input_set}":\n{first.detail}{others}'
        if passed:
            execute.mismatch("wrong values", message, tracker).end(result)
            result.input_sets[first.input_set] = result.result.name
        else:
            result.error = f"{message}\n{result.error}"


def doubt_after(failure: Failure) -> str:
    """That a cut copy cannot be made or run says nothing against the network itself."""
    if failure.blame is None and failure.outcome.failed:
        raise failure
    reason = failure.message.strip().partition("\n")[0][:200]
    return f"a cut copy of it failed in {failure.stage}: {reason}"


def _judge(network: CutNetwork, whole: _Whole, executor: Executor) -> Segments:
    """The program with every cut comes first. The others are made only if they are needed."""
    found, programs = Segments(), iter(network.programs)
    try:
        if first := next(programs, None):
            _establish(found, _run(first, whole, executor), programs, whole, executor)
        else:
            found.doubt = network.doubt
    except Failure as failure:
        found.doubt = doubt_after(failure)
    return found


def _establish(
    found: Segments, single: _Run, programs: Iterator[CutProgram], whole: _Whole, executor: Executor
) -> None:
    found.count, found.budget_used = len(single.program.segments), single.budget_used
    sides = whole.sides(single)
    exact = bool(sides and np.array_equal(sides[0], sides[1], equal_nan=True))
    if sides:
        found.agreement = Agreement.EXACT if exact else Agreement.UNEXPLAINED
        found.agreement_snr = error_stats(sides[0], sides[1]).snr
    if _settles(single, found, whole):
        return
    found.doubt = _blind_spot(single.program)
    if exact:
        return
    if not sides:
        found.doubt = found.doubt or "the uncut program could not be tied to its segments"
        return
    runs = [single]
    for program in programs:
        runs.append(_run(program, whole, executor))
        runs[-1].wrong = [replace(s, only_fused=True) for s in runs[-1].wrong]
        if _settles(runs[-1], found, whole):
            return
    found.wrong = list(_changed_by_fusing(single, runs[1:]))[:1]
    if not found.wrong:
        _place_the_uncut(found, runs, whole)


def _changed_by_fusing(single: _Run, doubles: Sequence[_Run]) -> Iterator[Segment]:
    """On a backend whose other fusions change no bit, one that changes more than rounding can.

    Up to the first value on which two chains differ, both had the same inputs.
    """
    for call in (call for call in single.program.prepared.calls if call.name in single.chained):
        firsts = [_first_difference(single, double, call.name) for double in doubles]
        for double, first in zip(doubles, firsts, strict=True):
            if first and (first[0] > 1 or None in firsts):
                _, at, own = first
                fused, cut = double.chained[call.name][own], single.chained[call.name][at]
                if detail := _beyond_rounding(fused.values, cut.values, call.expected[at]):
                    segment = double.program.segments[own]
                    yield replace(segment, input_set=call.name, detail=detail, only_fused=True)


def _first_difference(single: _Run, double: _Run, name: str) -> tuple[int, int, int] | None:
    """How many values agreed before it, and its place among the outputs of each."""
    ours, theirs = single.program, double.program
    places = sorted(
        ((at, own) for own, at in enumerate(theirs.cuts)), key=lambda p: ours.levels[p[0]]
    )
    ends = zip(ours.finals, theirs.finals, strict=True)
    places += [(at, own) for at, own in ends if at is not None and own is not None]
    for agreed, (at, own) in enumerate(places):
        a, b = single.chained[name][at].values, double.chained[name][own].values
        if not np.array_equal(a, b, equal_nan=True):
            return agreed, at, own
    return None


def _beyond_rounding(fused: Array, cut: Array, expected: Expected) -> str:
    """A rounding that is left out stays within one segment's budget, and leans no way."""
    if not (share := expected.budget_share) or not np.isfinite([fused, cut]).all():
        return ""
    change, signal = (fused.astype(np.float64) - cut).ravel(), (cut - cut.mean()).ravel()
    used = _distance(change, 0) / (share * _distance(expected.values, 0))
    lean = abs(change @ signal) / (np.linalg.norm(change) * np.linalg.norm(signal) or math.inf)
    if used > 1 or (used > _NOTICEABLE and lean > _LEANING + 6 / math.sqrt(cut.size)):
        snr = error_stats(fused, cut).snr
        return f"fusing it changes its result ({snr:.1f} dB), and other fusions change nothing"
    return ""


def _settles(run: _Run, found: Segments, whole: _Whole) -> bool:
    """A wrong segment counts, unless the uncut program is plainly free of its error."""
    if not run.wrong:
        return False
    sides = whole.sides(run)
    if sides and _CLOSE * _distance(sides[0], sides[2]) < _distance(sides[1], sides[2]):
        found.doubt = f"only a cut copy of it is wrong, in {run.wrong[0]}"
    else:
        found.wrong = run.wrong
    return True


def _place_the_uncut(found: Segments, runs: Sequence[_Run], whole: _Whole) -> None:
    """It differs from its segments, and yet every two of them are right together."""
    measured = [sides for run in runs if (sides := whole.sides(run))]
    uncut, first, wanted, noise = measured[0]
    honest = max(_distance(noise / 4, 0), *(_distance(sides[1], wanted) for sides in measured))
    ratio = _distance(uncut, wanted) / honest if honest else math.inf
    cutting_matters = any(not np.array_equal(sides[1], first) for sides in measured)
    if ratio > _FAR and uncut.size >= _FEWEST_ELEMENTS:
        detail = f"its error is {ratio:.3g} times that of its segments, run one after another"
        found.wrong = [Segment([], [], [], next(iter(runs[0].chained)), detail, only_fused=True)]
    elif ratio <= _CLOSE and cutting_matters and len(measured) == len(runs) > 2:
        found.agreement = Agreement.CLOSE
    else:
        found.doubt = (
            found.doubt or "the uncut program differs from its segments, and no cut says why"
        )


def _blind_spot(program: CutProgram) -> str:
    first = program.prepared.calls[0].expected
    for segment, layers, expected in zip(program.segments, program.layers, first, strict=True):
        if layers > 1:
            return f"{segment} could not be cut"
        if layers and expected.weak:
            return f"the budget of {segment} is as wide as its value"
    return ""


def _run(program: CutProgram, whole: _Whole, executor: Executor) -> _Run:
    run, planned = _Run(program), program.prepared.calls
    latest: dict[str, Sequence[Output]] = {}
    misshapen = False

    def chained() -> Iterator[PreparedCall]:
        """Each round feeds one more level of cuts with the program's own values."""
        for call in planned:
            if misshapen or call.name not in program.tied or call.name not in whole.outputs:
                continue
            inputs, first = list(call.inputs), len(call.inputs) - len(program.levels)
            for level in sorted(set(program.levels)):
                for at in (at for at, own in enumerate(program.levels) if own == level):
                    inputs[first + at] = raw.of_output(latest[call.name][at])
                yield replace(call, inputs=inputs)
            run.chained[call.name] = latest[call.name]

    ran = execute.run_program(program.prepared, executor, Tracker.aside(), chained())
    for number, (call, outputs) in enumerate(ran):
        if isinstance(outputs, Failure):
            raise outputs
        latest[call.name] = outputs
        if number < len(planned):
            verdict = compare(outputs, call.expected)
            misshapen |= any(mismatch.kind != "wrong values" for mismatch in verdict.mismatches)
            run.budget_used = max([run.budget_used, *(s.budget_used or 0 for s in verdict.stats)])
            run.wrong = run.wrong or [
                replace(program.segments[m.output or 0], input_set=call.name, detail=m.detail)
                for m in verdict.mismatches
            ]
    return run


def _distance(a: Array, b: Array | float) -> float:
    """The RMS, over what is finite."""
    with np.errstate(all="ignore"):
        difference = a.astype(np.float64) - b
    finite = difference[np.isfinite(difference)]
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0
