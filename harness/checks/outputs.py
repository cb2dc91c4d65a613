"""The check that every output of every call is within its budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from etconform.harness import execute
from etconform.harness.checks import metrics
from etconform.harness.checks.subject import Subject
from etconform.harness.evidence import Attempt
from etconform.harness.executor import why_not
from etconform.harness.failure import Failure
from etconform.harness.prepared import PreparedCall, is_nothing
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.stats import OutputStats
from etconform.harness.tracker import only_lowered
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import Verdict
from etconform.harness.verdict.expected import Expected, Output

_BLANK, _REAL = "its outputs show nothing", "Give the model a real input."
_UNBOUNDED = "a dynamic dimension has no upper bound"


def check(subject: Subject) -> Iterator[Failure]:
    prepared, attempt, facts = subject.prepared, subject.attempt, subject.attempt.facts
    snrs = prepared.requirements.quantization_snrs
    if reason := _why_not_run(subject):
        facts.outputs = [OutputStats(quantization_snr=snr) for snr in snrs]
        raise only_lowered(Stage.SERIALIZE, reason)
    executor, firsts, leading, made = subject.runtime, dict[str, PreparedCall](), None, 0
    for call, outputs in subject.ran or execute.run_program(prepared, executor, subject.tracker):
        first = firsts.setdefault(call.method, call)
        made += 1
        if isinstance(outputs, Failure):
            yield _refusal(call, outputs)
            continue
        subject.outputs[call.name] = outputs
        had_answers = bool(call.expected)
        call, verdict = subject.judged(call, outputs)
        if had_answers and not call.expected:
            continue
        if verdict.mismatches or not is_nothing(call.expected):
            leading = leading or call.method
            _note_stats(facts, verdict, snrs, call.method == leading, not attempt.failures)
        if any(expected.unbounded for expected in call.expected):
            for stats in facts.outputs:
                stats.weak = True
        if verdict.mismatches:
            facts.failing_snrs |= _failing_snrs(verdict, outputs, call)
            yield from _mismatches(call, verdict, attempt)
        # Laid out anew, it is not the call that was asked for. It is made, for the state.
        elif executor.keeps_strides() or all(map(raw.lies_like, call.inputs, first.inputs)):
            attempt.right_calls.append(call.name)
    if facts.model:
        metrics.note(facts.model, prepared, subject.outputs, facts.explored_sets)
    if made == len(prepared.calls):
        attempt.tried(prepared.explored)
    if prepared.shows_nothing and not attempt.failures:
        message = f"{_BLANK}: they are constant or NaN, on every input that was tried.\n{_REAL}"
        raise Failure(Outcome.SKIPPED, Stage.COMPARE, Blame.CASE, message, _BLANK)


def _refusal(call: PreparedCall, failure: Failure) -> Failure:
    if not call.unplanned:
        return failure
    message = f'input set "{call.name}": {call.unplanned}\n{failure.message.partition(": ")[2]}'
    return replace(failure, blame=Blame.PIPELINE, message=message, signature=_UNBOUNDED)


def _why_not_run(subject: Subject) -> str | None:
    return "--lower_only was given" if subject.settings.lower_only else why_not(subject.executor)


def _mismatches(call: PreparedCall, verdict: Verdict, attempt: Attempt) -> Iterator[Failure]:
    for found in verdict.mismatches:
        place = "" if found.output is None else f"output {found.output}, "
        message = f'{place}input set "{call.name}": {found.detail}'
        failure = attempt.mismatch(found.kind, message, call.name)
        if call.caveat:
            yield replace(failure, blame=Blame.PIPELINE)
            yield replace(failure, blame=Blame.PIPELINE, message=call.caveat)
        else:
            yield failure


def _failing_snrs(
    verdict: Verdict, outputs: Sequence[Output], call: PreparedCall
) -> dict[str, float]:
    """Each of several outputs has its own, so that a known wrong one cannot excuse another."""
    if len(outputs) != len(call.expected):
        return {call.name: -math.inf}
    snrs = list(map(_snr, verdict.stats, outputs, call.expected))
    wrong = {mismatch.output for mismatch in verdict.mismatches}
    each = {f"{call.name}#{at}": snr if at in wrong else math.inf for at, snr in enumerate(snrs)}
    return {call.name: min(snrs), **(each if snrs[1:] else {})}


def _snr(stats: OutputStats, got: Output, wanted: Expected) -> float:
    """It is of the finite elements, so an output that has lost most of them has none."""
    is_alike = got.values.shape == wanted.values.shape and got.dtype == wanted.dtype
    if not is_alike or metrics.is_mostly_lost(got.values, wanted.values):
        return -math.inf
    return math.inf if stats.snr is None or math.isnan(stats.snr) else stats.snr


def _note_stats(
    facts: Result,
    verdict: Verdict,
    quantization_snrs: Sequence[float | None],
    of_leading_method: bool,
    is_first_failure: bool,
) -> None:
    """Keeps those of the first set, or of the first wrong one, and the worst budget."""
    if not facts.outputs or (verdict.mismatches and is_first_failure):
        facts.outputs = verdict.stats
        for stats, snr in zip(verdict.stats, quantization_snrs, strict=False):
            stats.quantization_snr = snr
    elif of_leading_method:
        for stats, latest in zip(facts.outputs, verdict.stats, strict=False):
            stats.budget_used = max(stats.budget_used or 0.0, latest.budget_used or 0.0)
