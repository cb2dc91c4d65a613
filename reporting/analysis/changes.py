"""What changed between two runs."""

import enum
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from etconform.harness import costs
from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import BEST_SNR, Entry
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.stats import Figure
from etconform.reporting.report import printable
from etconform.reporting.results.csv_reader import as_csv_has_it
from etconform.reporting.results.merging import Merged, merge

# Less than these is the noise between processors and kernels. So is all above the best SNR.
_CLEAR_DECIBELS = {"snr": 10.0, "quantization_snr": 3.0}
_CLEAR_SIZE_RATIO, _CLEAR_BYTES = 1.1, 1000
_CLEAR_QUALITY, _ROUNDING = 0.1, 1e-3
_LOWERING = (Stage.QUANTIZE, Stage.LOWER, Stage.SERIALIZE)


class Kind(enum.StrEnum):
    """The regressions come first."""

    NEW_FAILURE = "new failures"
    FAILS_MORE = "fail on more input sets"
    FAILS_WORSE = "fail much worse"
    FAILS_ALONE = "now fail alone"
    UNEXPLAINED = "no longer explained"
    OTHER_CAUSE = "another cause"
    NO_LONGER_RUN = "no longer run"
    FAILURE_OUT_OF_SIGHT = "failures no longer run"
    GONE = "gone"
    LOST_DELEGATION = "lost delegation"
    LESS_ACCURATE = "less accurate"
    LARGER = "larger"
    COSTLIER = "costlier"
    CHANGED_FAILURE = "changed failures"
    SKIP_GONE = "skips gone"
    FIXED = "fixed"
    NOW_RUN = "now run"
    GAINED_DELEGATION = "gained delegation"
    MORE_ACCURATE = "more accurate"
    SMALLER = "smaller"
    CHEAPER = "cheaper"
    ADDED = "added"

    @property
    def is_regression(self) -> bool:
        return list(Kind).index(self) < list(Kind).index(Kind.CHANGED_FAILURE)


@dataclass(frozen=True)
class Change:
    kind: Kind
    result: Result
    detail: str
    faults: list[str] = field(default_factory=list)
    is_on_one_side: bool = False


def between(old: Merged, new: Merged) -> list[Change]:
    # A CSV has no signatures and no input sets, so only what both sides hold can be compared.
    if any(not run.header for run in (*old.runs, *new.runs)):
        old, new = (
            merge([as_csv_has_it(run) if run.header else run for run in side.runs])
            for side in (old, new)
        )
    before, after = ({(r.case, r.column): r for r in side.results} for side in (old, new))
    # Another seed draws other numbers, whose errors and constants say nothing of a change.
    same_inputs = len({run.header.get("seed") for run in (*old.runs, *new.runs)} - {None}) < 2
    environments = {tuple(run.environment.values()) for run in (*old.runs, *new.runs)}
    margin = baseline.MARGIN if len(environments) == 1 else baseline.MARGIN_ELSEWHERE
    found = []
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key), after.get(key)
        for kind, detail in _of_case(was, now, same_inputs, margin):
            shown = now or before[key]
            found.append(Change(kind, shown, detail, _faults(was, now), not (was and now)))
    return found


def lines(changes: list[Change]) -> Iterator[str]:
    by_kind: dict[Kind, list[Change]] = defaultdict(list)
    for change in changes:
        by_kind[change.kind].append(change)
    for kind in filter(by_kind.__contains__, Kind):
        yield f"\n{kind.upper()}: {len(by_kind[kind])}"
        listed, faults = by_kind[kind] if kind != Kind.ADDED else [], list[str]()
        for change in sorted(listed, key=lambda change: change.faults):
            result = change.result
            if change.faults != faults:
                faults = change.faults
                yield printable(f" of the known fault {' and '.join(faults)}:")
            yield printable(f"  {result.case}  {result.column}  {change.detail}")
            if kind.is_regression and kind != Kind.GONE and result.rerun:
                yield printable(f"    rerun it: {result.rerun}")


def _faults(old: Result | None, new: Result | None) -> list[str]:
    """Of the failure that there is, or else of the one that there was."""
    failure = new if new and new.result.failed else old
    return failure.faults if failure else []


def _of_case(
    old: Result | None, new: Result | None, same_inputs: bool, margin: int
) -> Iterator[tuple[Kind, str]]:
    if old is None or new is None:
        if old:
            # What was lowered, right or wrong is no longer known to be.
            lost = old.result != Outcome.SKIPPED
            yield Kind.GONE if lost else Kind.SKIP_GONE, f"was {_outcome(old)}"
        elif new:
            yield Kind.NEW_FAILURE if new.result.failed else Kind.ADDED, f"new: {_outcome(new)}"
        return
    if old.result.failed and new.result.failed:
        yield from _change_of_failure(old, new, margin)
    elif kind := _change_of_outcome(old, new):
        yield kind, f"{_outcome(old)} -> {_outcome(new)}"
    # An earlier release gave a model no cost but its program's size.
    has_costs = all(r.model and r.model.planned_memory_bytes is not None for r in (old, new))
    if all(r.result.passed or r.result == Outcome.LOWERED_ONLY for r in (old, new)):
        yield from _delegation(old, new)
        if not has_costs:
            yield from _size(old, new)
        if same_inputs:
            yield from _accuracy(old, new)
            yield from _quality(old, new)
    if has_costs:
        yield from _costs(old, new)


def _change_of_failure(old: Result, new: Result, margin: int) -> Iterator[tuple[Kind, str]]:
    """One change for a case: the first that applies."""
    both = f"{_outcome(old)} -> {_outcome(new)}"
    was, now = Entry.of(old, delegates=False), Entry.of(new, delegates=False)
    # A CSV names the set that its SNRs are of only in the error.
    same_sets = bool(new.input_sets) or old.signature == new.signature
    if any(old.all_sets.get(name, "").startswith("SUCCESS") for name in new.failing_sets):
        yield Kind.FAILS_MORE, both
    elif cause := baseline.change_of_cause([replace(was, faults=tuple(old.faults))], now):
        kind = Kind.OTHER_CAUSE if new.faults else Kind.UNEXPLAINED
        yield kind, f"{_outcome(new)}: it was {' and '.join(old.faults)}, but {cause}"
    elif same_sets and (fall := was.fall(now, margin)):
        yield Kind.FAILS_WORSE, f"{_outcome(new)}: {fall}"
    elif was.company and not now.company:
        yield Kind.FAILS_ALONE, f"{_outcome(new)}: it failed only in company"
    elif _ending(old) != _ending(new):
        yield Kind.CHANGED_FAILURE, both
    elif now.company and not was.company:
        yield Kind.CHANGED_FAILURE, f"{_outcome(new)}: it now fails only in company"


def _ending(result: Result) -> tuple[object, ...]:
    return result.result, result.signature, result.failing_sets


def _change_of_outcome(old: Result, new: Result) -> Kind | None:
    was, now = old.result, new.result
    if now.failed:
        return Kind.NEW_FAILURE
    if was.failed:
        lowers_at_last = now == Outcome.LOWERED_ONLY and old.stage in _LOWERING
        return Kind.FIXED if now.passed or lowers_at_last else Kind.FAILURE_OUT_OF_SIGHT
    if _reach(was) == _reach(now):
        return None
    return Kind.NO_LONGER_RUN if _reach(now) < _reach(was) else Kind.NOW_RUN


def _reach(outcome: Outcome) -> int:
    return 2 if outcome.passed else int(outcome == Outcome.LOWERED_ONLY)


def _outcome(result: Result) -> str:
    sets = f", on {' '.join(result.failing_sets)}" if result.failing_sets else ""
    why = f" ({result.signature}{sets})" if result.signature and not result.result.passed else ""
    return result.result.name + why


def _delegation(old: Result, new: Result) -> Iterator[tuple[Kind, str]]:
    had, has = (result.result != Outcome.SUCCESS_UNDELEGATED for result in (old, new))
    # On a flow with no delegate, the operators are only those of the decomposition.
    if had == has and not (old.delegated_ops or new.delegated_ops or old.partitions):
        return
    was, now = Counter(old.undelegated_ops), Counter(new.undelegated_ops)
    # Older results count a case as delegated if any of its operators was.
    if was and was == now:
        return
    if (had or old.partitions) and (now - was or (had and not has)):
        yield Kind.LOST_DELEGATION, f"now undelegated: {', '.join(now - was) or 'everything'}"
    elif was - now or not had:
        yield Kind.GAINED_DELEGATION, f"was undelegated: {', '.join(was - now) or 'everything'}"


def _size(old: Result, new: Result) -> Iterator[tuple[Kind, str]]:
    if old.pte_bytes and new.pte_bytes:
        low, high = sorted((old.pte_bytes, new.pte_bytes))
        if high > low * _CLEAR_SIZE_RATIO and high - low >= _CLEAR_BYTES:
            kind = Kind.LARGER if new.pte_bytes == high else Kind.SMALLER
            yield kind, f"{old.pte_bytes:,} -> {new.pte_bytes:,} bytes"


def _costs(old: Result, new: Result) -> Iterator[tuple[Kind, str]]:
    was, now = costs.of(old), costs.of(new)
    for figure, text in costs.growth(was, now):
        yield Kind.LARGER if figure == Figure.BYTES else Kind.COSTLIER, text
    for figure, _ in costs.growth(now, was):
        if figure in was:
            fall = f"{costs.title(figure)} fell from {was[figure].total:,} to {now[figure].total:,}"
            yield Kind.SMALLER if figure == Figure.BYTES else Kind.CHEAPER, fall


def _quality(old: Result, new: Result) -> Iterator[tuple[Kind, str]]:
    for name, title in (("metric_worst", "the worst metric"), ("top1_agreement", "top-1")):
        was, now = (getattr(result.model, name, None) for result in (old, new))
        if was is None or now is None or math.isnan(was):
            continue
        if not math.isclose(was, now, rel_tol=_CLEAR_QUALITY, abs_tol=_ROUNDING):
            kind = Kind.MORE_ACCURATE if now > was else Kind.LESS_ACCURATE
            yield kind, f"{title} {was:.4g} -> {now:.4g}"


def _accuracy(old: Result, new: Result) -> Iterator[tuple[Kind, str]]:
    """The output that changed most for the worse, or else most for the better."""
    found = []
    for number, sides in enumerate(zip(old.outputs, new.outputs, strict=False)):
        for name, clear in _CLEAR_DECIBELS.items():
            was, now = (getattr(stats, name) for stats in sides)
            if was is None or now is None or math.isnan(was - min(now, BEST_SNR)):
                continue
            if abs(gain := min(now, BEST_SNR) - min(was, BEST_SNR)) >= clear:
                found.append((gain, f"output {number}, {name} {was:.1f} -> {now:.1f} dB"))
    if found:
        gain, detail = min(found) if min(found)[0] < 0 else max(found)
        yield Kind.LESS_ACCURATE if gain < 0 else Kind.MORE_ACCURATE, detail
