"""The segment check: judges a network by its cut programs, and ties the uncut one to them.

It alone may be left open, which makes a pass weak.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness import execute
from etconform.harness.checks import cut_runs, reruns
from etconform.harness.checks.cut_runs import CutRun, Sides
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.prepared import SWITCHED_OFF, CutProgram, weak_reason_after
from etconform.harness.result import Check, Outcome, Stage
from etconform.harness.stats import Agreement, Segment, Segments
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Array, Expected, Output

# How many times further from the reference than its cut copies the uncut program may be.
_CLOSE, _FAR, _FEWEST_ELEMENTS = 3, 8, 16
# A change of this share of a budget counts, if it is this well correlated with the value.
_NOTICEABLE, _LEANING = 0.25, 0.3
# Leaving out the rounding between two layers takes at most this share of their budget: it errs by
# 0.29 of a step, and they may err by 0.79.
_ONE_ROUNDING = 0.38
# In dB. One fusion that moves the output further than this has not been explained.
_APART = 20.0
# As a share of an output. It is a tenth of the widest budget that needs no segments.
_NARROW = 1e-4

_ONLY_TOGETHER = (
    "These layers are right apart, and wrong together. `etconform fix` can keep one of them out "
    "of the delegate."
)


def check(subject: Subject) -> Iterator[Failure]:
    if not is_sharp_already(subject):
        yield from judged(subject)


def judged(subject: Subject) -> Iterator[Failure]:
    """After a wrong output, it looks for the segment that explains it."""
    attempt, facts = subject.attempt, subject.attempt.facts
    earlier = attempt.found_by(Check.OUTPUTS)
    wrong = [f.input_set for f in earlier if f.outcome == Outcome.OUTPUT_MISMATCH_FAIL]
    if attempt.found_by(Check.REFERENCE) or (earlier and not wrong):
        return
    started = time.perf_counter()
    if not (network := subject.made.network(subject.runtime, subject.tracker, wrong)):
        return
    network, unsteady = network if subject.settings.segments else SWITCHED_OFF, list[Failure]()
    runs = (_run(subject, cut, None if earlier else unsteady) for cut in network.programs)
    found = _judge(runs, network.doubt)
    facts.times[Stage.SEGMENTS] = round(time.perf_counter() - started, 6)
    yield from unsteady[:1]
    yield from reported(found, subject)


def reported(found: Segments, subject: Subject) -> Iterator[Failure]:
    """Notes what was established, and gives the first wrong segment."""
    attempt = subject.attempt
    attempt.facts.segments = found
    if any(one.unbounded for call in subject.prepared.calls for one in call.expected):
        found.doubt = found.doubt or "an operator is outside the range in which the flow bounds it"
    for stats in attempt.facts.outputs:
        stats.weak = bool(found.doubt)
    if found.wrong:
        first, *more = found.wrong
        fused = f"\n{_ONLY_TOGETHER}" if first.only_fused and first.operators else ""
        others = f"\n{len(more)} more of the {found.count} segments are wrong" if more else ""
        message = f'{first}, input set "{first.input_set}":\n{first.detail}{fused}{others}'
        # An output that is wrong already says which sets fail.
        input_set = None if attempt.found_by(Check.OUTPUTS) else first.input_set
        yield attempt.mismatch("wrong values", message, input_set)


def is_sharp_already(subject: Subject) -> bool:
    """Whether a user's float32 program would pass if its budgets were made narrow."""
    model, facts = subject.made.model, subject.attempt.facts
    if subject.attempt.found_by(Check.OUTPUTS) or subject.attempt.found_by(Check.REFERENCE):
        return False
    if not (model and facts.is_users) or model.is_quantized or model.is_blank:
        return False
    for call in (call for call in subject.prepared.calls if call.name not in facts.explored_sets):
        _, verdict = subject.judged(call, subject.outputs[call.name])
        for wanted, stats in zip(call.expected, verdict.stats, strict=True):
            share = wanted.budget_share if wanted.budget or wanted.choice else 0.0
            if wanted.budget and wanted.dtype != "float32":
                return False
            if wanted.weak or share is None or not share * (stats.budget_used or 0.0) <= _NARROW:
                return False
    return True


def _run(subject: Subject, cut: CutProgram, unsteady: list[Failure] | None) -> CutRun:
    """A copy's own fault says nothing against the network. One of the runtime's does.

    So where only the copy goes wrong, both are run again, and `unsteady` gets any that changes.
    """

    def once() -> CutRun | Failure:
        calls, tracker = subject.prepared.calls, subject.tracker.beside()
        try:
            return cut_runs.run(cut, calls, subject.outputs, subject.runtime, tracker)
        except Failure as failure:
            if failure.broken:
                raise
            return failure

    run = once()
    if unsteady is not None and _is_worse_than_uncut(run):
        if not _is_worse_than_uncut(once()):
            detail = "A cut copy of it went wrong, and was right when it was loaded again."
            unsteady.append(reruns.finding(subject, reruns.VARIES, cut.calls[0], detail))
        unsteady += _on_a_later_load(subject)
    if isinstance(run, Failure):
        raise run
    return run


def _is_worse_than_uncut(run: CutRun | Failure) -> bool:
    if isinstance(run, Failure):
        return True
    if not (sides := _pooled(run)):
        return bool(run.wrong)
    uncut, cut = (_distance(side, sides.wanted) for side in (sides.uncut, sides.cut))
    # A right copy may be the less lucky of the two, but not by more than its noise.
    return _CLOSE * uncut < cut and (bool(run.wrong) or cut > _FAR * _distance(sides.noise, 0))


def _on_a_later_load(subject: Subject) -> list[Failure]:
    ran = execute.run_program(subject.prepared, subject.runtime, subject.tracker.beside())
    try:
        wrong = reruns.gone_wrong(subject, ran)
        return [reruns.finding(subject, reruns.VARIES, *difference) for difference in wrong]
    except Failure as failure:
        return [replace(failure, message=f"on a later load: {failure}")]


def _judge(runs: Iterator[CutRun], doubt: str) -> Segments:
    """The program with every cut comes first. The others are made only if they are needed."""
    found = Segments()
    try:
        if first := next(runs, None):
            _establish(found, first, runs)
        else:
            found.doubt = doubt
    except Failure as failure:
        found.doubt = weak_reason_after(failure)
    return found


def _establish(found: Segments, single: CutRun, doubles: Iterator[CutRun]) -> None:
    found.count, found.budget_used = len(single.program.values), single.budget_used
    sides = _pooled(single)
    exact = bool(sides and np.array_equal(sides.uncut, sides.cut, equal_nan=True))
    if sides:
        found.agreement = Agreement.EXACT if exact else Agreement.UNEXPLAINED
        found.agreement_snr = error_stats(sides.uncut, sides.cut).snr
    if _settles(single, found):
        return
    found.doubt = _blind_spot(single.program)
    if exact:
        return
    if not sides:
        found.doubt = found.doubt or "the uncut program could not be tied to its segments"
        return
    runs = [single]
    for double in doubles:
        runs.append(double)
        double.wrong = [replace(segment, only_fused=True) for segment in double.wrong]
        if _settles(double, found):
            return
    changed = list(_changed_by_fusing(single, runs[1:]))
    found.wrong = [segment for segment in changed if segment.detail][:1]
    if changed and not (found.wrong or found.doubt) and (found.agreement_snr or 0.0) < _APART:
        found.doubt = f"fusing {changed[0]} changes the output much, as rounding or a fault may"
    if not found.wrong:
        _place_the_uncut(found, runs)


def _pooled(run: CutRun) -> Sides | None:
    return Sides.joined(list(run.sides.values())) if run.sides else None


def _changed_by_fusing(single: CutRun, doubles: Sequence[CutRun]) -> Iterator[Segment]:
    """On a backend whose other fusions change no bit, one that does. It has a `detail` if it
    changes more than rounding can.

    Up to the first value on which two chains differ, both had the same inputs.
    """
    for name, chained in single.chained.items():
        others = [double for double in doubles if name in double.chained]
        firsts = [_first_difference(chained, double.chained[name]) for double in others]
        for double, first in zip(others, firsts, strict=True):
            if first and (first[0] > 1 or None in firsts):
                key = first[1]
                fused, cut = double.chained[name][key].values, chained[key].values
                value, together = double.program.find(name, key)
                apart = single.program.find(name, key)[1]
                room = max(_allowance(apart), _ONE_ROUNDING * _allowance(together))
                detail = _beyond_rounding(fused, cut, room)
                yield replace(value.segment, input_set=name, detail=detail, only_fused=True)
        if any(firsts) and any(method.writes for method in single.program.methods):
            return


def _first_difference(
    single: Mapping[str, Output], double: Mapping[str, Output]
) -> tuple[int, str] | None:
    """How many values agreed before it, and its name."""
    for agreed, key in enumerate(key for key in single if key in double):
        if not np.array_equal(single[key].values, double[key].values, equal_nan=True):
            return agreed, key
    return None


def _allowance(expected: Expected) -> float:
    """An RMS error, before anything holds a layer to the nearest step."""
    if expected.budget and expected.budget.rms_limit:
        return expected.budget.rms_limit * _distance(expected.budget.noise, 0)
    return (expected.budget_share or 0.0) * _distance(expected.values, 0)


def _beyond_rounding(fused: Array, cut: Array, room: float) -> str:
    """A rounding that is left out stays within that room, and leans no way."""
    if not room or not np.isfinite([fused, cut]).all():
        return ""
    change, signal = (fused.astype(np.float64) - cut).ravel(), (cut - cut.mean()).ravel()
    used = _distance(change, 0) / (room * (1 + 3 / math.sqrt(cut.size)))
    lean = abs(change @ signal) / (np.linalg.norm(change) * np.linalg.norm(signal) or math.inf)
    if used > 1 or (used > _NOTICEABLE and lean > _LEANING + 6 / math.sqrt(cut.size)):
        snr = error_stats(fused, cut).snr
        return f"fusing it changes its result ({snr:.1f} dB), and other fusions change nothing"
    return ""


def _settles(run: CutRun, found: Segments) -> bool:
    """A wrong segment counts, unless the uncut program is plainly free of its error."""
    if not run.wrong:
        return False
    sides = _pooled(run)
    if sides and _CLOSE * _distance(sides.uncut, sides.wanted) < _distance(sides.cut, sides.wanted):
        found.doubt = f"only a cut copy of it is wrong, in {run.wrong[0]}"
    else:
        found.wrong = run.wrong
    return True


def _place_the_uncut(found: Segments, runs: Sequence[CutRun]) -> None:
    """It differs from its segments, and yet every two of them are right together."""
    pooled = [sides for run in runs if (sides := _pooled(run))]
    cutting_matters = any(not np.array_equal(sides.cut, pooled[0].cut) for sides in pooled)
    # Call by call too, or the right calls would hide a wrong one.
    ratios = {
        name: _times_further([run.sides[name] for run in runs if name in run.sides])
        for name, sides in runs[0].sides.items()
        if sides.uncut.size >= _FEWEST_ELEMENTS
    }
    worst = max(ratios, key=ratios.__getitem__, default=next(iter(runs[0].sides)))
    ratio = max(ratios.get(worst, 0.0), _times_further(pooled))
    if ratio > _FAR and pooled[0].uncut.size >= _FEWEST_ELEMENTS:
        detail = f"its error is {ratio:.3g} times that of its segments, run one after another"
        found.wrong = [Segment([], [], [], worst, detail, only_fused=True)]
    elif ratio <= _CLOSE and cutting_matters and len(pooled) == len(runs) > 2:
        found.agreement = Agreement.CLOSE
    elif not found.doubt:
        found.doubt = "the uncut program differs from its segments, and no cut says why"


def _times_further(each: Sequence[Sides]) -> float:
    """From the reference, than the furthest of the cut programs is."""
    wanted = each[0].wanted
    honest = max(_distance(each[0].noise / 4, 0), *(_distance(sides.cut, wanted) for sides in each))
    error = _distance(each[0].uncut, wanted)
    return error / honest if honest else math.inf if error else 0.0


def _blind_spot(program: CutProgram) -> str:
    for piece in (piece for method in program.methods for piece in method.pieces):
        for value, expected in zip(piece.gives, piece.prepared.calls[0].expected, strict=True):
            if value.layers > 1:
                return f"{value.segment} could not be cut"
            if value.layers and expected.weak:
                return f"the budget of {value.segment} is as wide as its value"
    return ""


def _distance(a: Array, b: Array | float) -> float:
    """The RMS, over what is finite."""
    with np.errstate(all="ignore"):
        difference = a.astype(np.float64) - b
    finite = difference[np.isfinite(difference)]
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0
