"""The second half of the path: loads a `Prepared`, runs it, and judges. It needs no torch."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness import signature
from etconform.harness.executor import Executor, NoKernel, Program, why_not
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall, is_nothing
from etconform.harness.requirements import Requirements
from etconform.harness.result import Blame, Outcome, OutputStats, Result, Stage
from etconform.harness.tracker import OUTCOME_OF_ERROR, Tracker, only_lowered
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import Verdict, compare
from etconform.harness.verdict.expected import Output

# A call, with what it gave or how it failed.
Ran = tuple[PreparedCall, Sequence[Output] | Failure]


def execute(
    prepared: Prepared, executor: Executor | None, tracker: Tracker
) -> dict[str, Sequence[Output]]:
    """Gives the result its outcome, or raises it. Returns the outputs, by input set."""
    requirements = prepared.requirements
    tracker.delegates, tracker.prebuilt = requirements.delegates, requirements.prebuilt
    if reason := why_not(executor):
        snrs = requirements.quantization_snrs
        tracker.result.outputs = [OutputStats(quantization_snr=snr) for snr in snrs]
        raise _missed_bounds(requirements, tracker) or only_lowered(Stage.SERIALIZE, reason)
    assert executor
    return judge(run_program(prepared, executor, tracker), requirements, executor, tracker)


def run_program(
    prepared: Prepared, executor: Executor, tracker: Tracker, further: Iterable[PreparedCall] = ()
) -> Iterator[Ran]:
    """Makes the calls in order. A call that the runtime refuses does not stop the others.

    `further` calls, of a program with no state, are asked for one by one after those.
    """

    def own(call: PreparedCall) -> PreparedCall:
        # A program may write to its inputs, and a `Prepared` may meet another executor.
        call = call.converted(_own_copy)
        return call.converted(raw.to_torch) if executor.needs_torch else call

    calls = list(map(own, prepared.calls))
    program = Program(
        prepared.program, prepared.methods, prepared.graphs, calls, data_files=prepared.data_files
    )
    note_executor(tracker.result, executor)
    with tracker.stage(Stage.LOAD):
        if lacking := executor.lacking(prepared.kernels):
            raise NoKernel(lacking)
        loaded = executor.load(program)
    sources = {(source, output) for call in calls for _, source, output in call.carried}
    written: dict[tuple[str, int], Any] = {}
    for number, call in enumerate(itertools.chain(calls, map(own, further))):
        # An executor that made all the calls when it loaded had the reference's values.
        carried = {place: written[s, o] for place, s, o in call.carried if (s, o) in written}
        call = replace(call, inputs=[carried.get(*pair) for pair in enumerate(call.inputs)])
        try:
            with tracker.stage(Stage.RUN, call.name):
                if number >= len(calls) and not executor.takes_further_calls:
                    program = replace(program, calls=[call])
                    loaded = executor.load(program)
                returned = loaded(call.method, executor.inputs_of_call(program, call))
        except Failure as failure:
            if failure.outcome != Outcome.PTE_RUN_FAIL:
                raise
            yield call, replace(failure, message=f'input set "{call.name}": {failure}')
            if not 0 < number < len(calls) - 1:
                return
            # A method that stopped half way may refuse to run again.
            with tracker.stage(Stage.RUN, call.name):
                loaded = executor.load(replace(program, first_call=number + 1))
            continue
        with tracker.stage(Stage.COMPARE, call.name):
            outputs = list(map(raw.as_output, returned))
        if len(returned) == len(call.expected):
            written |= {(s, o): _own_copy(returned[o]) for s, o in sources if s == call.name}
        yield call, outputs


def note_executor(result: Result, executor: Executor) -> None:
    result.executor, result.platform = executor.name, executor.platform()
    result.features = list(executor.features())


def outputs_of(
    prepared: Prepared, executor: Executor | None, tracker: Tracker
) -> list[Sequence[Output]]:
    """Of each call, unjudged. It raises the first failure."""
    if reason := why_not(executor):
        raise only_lowered(Stage.SERIALIZE, reason)
    assert executor
    found = []
    for _, outputs in run_program(prepared, executor, tracker):
        if isinstance(outputs, Failure):
            raise outputs
        found.append(outputs)
    return found


def judge(
    ran: Iterable[Ran], requirements: Requirements, executor: Executor, tracker: Tracker
) -> dict[str, Sequence[Output]]:
    """The only place where a result becomes a pass."""
    result, failures, seen, tolerance_used = tracker.result, list[Failure](), {}, 0.0
    delegated = result.partitions or requirements.prebuilt or not requirements.delegates
    success = Outcome.SUCCESS if delegated else Outcome.SUCCESS_UNDELEGATED
    firsts: dict[str, PreparedCall] = {}
    leading = None
    try:
        for call, outputs in ran:
            first = firsts.setdefault(call.method, call)
            if isinstance(outputs, Failure):
                result.input_sets[call.name] = outputs.outcome.name
                failures.append(outputs)
                continue
            seen[call.name] = outputs
            verdict = compare(outputs, call.expected, executor.has_half_arithmetic())
            if verdict.mismatches or not is_nothing(call.expected):
                leading = leading or call.method
                _note_figures(result, call.method == leading, verdict, requirements, not failures)
            failures += _mismatches(call, verdict, tracker)
            if verdict.mismatches:
                result.input_sets[call.name] = Outcome.OUTPUT_MISMATCH_FAIL.name
                snrs = (stats.snr for stats in verdict.stats if stats.snr is not None)
                result.failing_snrs[call.name] = min(snrs, default=float("-inf"))
                continue
            used = requirements.tolerance_used(outputs, call.expected)
            tolerance_used = max(tolerance_used, used)
            # Laid out anew, it is not the call that was asked for. It is made, for the state.
            if executor.keeps_strides() or all(map(raw.lies_like, call.inputs, first.inputs)):
                result.input_sets[call.name] = success.name
    except Failure as failure:
        if not failures or (failure.blame is None and failure.outcome.failed):
            raise
    if failures:
        # A wrong answer is worse than a refusal.
        worst = max(failures, key=lambda failure: failure.outcome)
        replace(worst, message="\n".join(dict.fromkeys(map(str, failures)))).end(result)
    elif missed := _missed_bounds(requirements, tracker, tolerance_used):
        missed.end(result)
    elif seen:
        result.result, result.stage = success, Stage.COMPARE
    return seen


def mismatch(kind: str, message: str, tracker: Tracker) -> Failure:
    mark = f"{kind} from {tracker.result.base_name.rpartition('/')[2]}"
    return tracker.failure(Outcome.OUTPUT_MISMATCH_FAIL, Stage.COMPARE, message, mark)


def _mismatches(call: PreparedCall, verdict: Verdict, tracker: Tracker) -> Iterator[Failure]:
    for found in verdict.mismatches:
        place = "" if found.output is None else f"output {found.output}, "
        failure = mismatch(found.kind, f'{place}input set "{call.name}": {found.detail}', tracker)
        if call.caveat:
            failure.blame = Blame.PIPELINE
        yield failure
        if call.caveat:
            yield replace(failure, message=call.caveat)


def _missed_bounds(
    requirements: Requirements, tracker: Tracker, tolerance_used: float = 0.0
) -> Failure | None:
    """One failure for all the flow's own bounds that were missed, at the stage of the first."""
    if not (misses := list(requirements.misses(tracker.result.partitions, tolerance_used))):
        return None
    (stage, *_), bounds, figures = zip(*misses, strict=True)
    outcome = OUTCOME_OF_ERROR.get(stage, Outcome.OUTPUT_MISMATCH_FAIL)
    figure, mark = "; ".join(figures), signature.of_text("; ".join(bounds))
    return replace(tracker.failure(outcome, stage, figure, mark), figure=figure)


def _note_figures(
    result: Result,
    of_leading_method: bool,
    verdict: Verdict,
    requirements: Requirements,
    first_failure: bool,
) -> None:
    """Keeps the figures of the first set, or the first wrong one, and the worst budget."""
    if not result.outputs or (verdict.mismatches and first_failure):
        result.outputs = verdict.stats
        for stats, snr in zip(verdict.stats, requirements.quantization_snrs, strict=False):
            stats.quantization_snr = snr
    elif of_leading_method:
        for stats, latest in zip(result.outputs, verdict.stats, strict=False):
            stats.budget_used = max(stats.budget_used or 0.0, latest.budget_used or 0.0)


def _own_copy(value: Any) -> Any:
    """Unlike `clone`, it keeps any strides."""
    return copy.deepcopy(value.detach()) if hasattr(value, "detach") else value
