"""The check of a user's own measure, and of a classifier's answers, against the float model."""

from collections.abc import Iterator
from dataclasses import replace

from etconform.harness import signature, units
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.result import Check, Outcome, Stage
from etconform.harness.stats import ModelStats
from etconform.harness.verdict.quality import Answered, Quality

_WARNING = "If it is a classifier, "
_MOST_NAMED = 5


def check(subject: Subject) -> Iterator[Failure]:
    """The limits are for a program that is right. One that is not has failed already."""
    attempt, settings, prepared = subject.attempt, subject.settings, subject.prepared
    if Check.LANGUAGE in attempt.required:
        return
    stats, is_wrong = attempt.facts.model or ModelStats(), bool(attempt.found_by(Check.OUTPUTS))
    scores = prepared.requirements.gives_scores
    quality = Quality(subject.made.metric, settings.min_metric, settings.min_top1, scores)
    measured = [call for call in prepared.calls if call.unquantized]
    is_quantized = bool(measured)
    calls = [
        Answered(c.name, c.method, subject.outputs.get(c.name, ()), c.unquantized or c.expected)
        for c in measured or (c for c in prepared.calls if c.name in attempt.facts.input_sets)
    ]
    if is_wrong and not all(call.fits for call in calls):
        return
    try:
        with subject.tracker.beside().stage(Stage.BUILD):
            quality.note(stats, calls)
    except Failure:
        # A measure need not cope with garbage.
        if not is_wrong:
            raise
    if is_wrong:
        return
    # A stored program has the warning of the run that made it.
    attempt.facts.warnings = [w for w in attempt.facts.warnings if not w.startswith(_WARNING)]
    if stats.top1_changed and not stats.ruined:
        attempt.facts.warnings.append(_changes(stats, len(calls)))
    if misses := dict(quality.misses(stats)):
        stats.missed_limits, figure = list(misses), "; ".join(misses.values())
        outcome = Outcome.QUANTIZE_FAIL if is_quantized else Outcome.OUTPUT_MISMATCH_FAIL
        stage = Stage.QUANTIZE if is_quantized else Stage.COMPARE
        mark = signature.of_text(f"under {' and '.join(misses)}")
        yield replace(attempt.failure(outcome, stage, figure, mark), figure=figure)


def _changes(stats: ModelStats, count: int) -> str:
    changed = stats.top1_changed
    names = ", ".join([*changed[:_MOST_NAMED], "..."] if changed[_MOST_NAMED:] else changed)
    share = f"{len(changed)} of {units.counted(count, 'call')}"
    return f"{_WARNING}its answer is not the float model's in {share}: {names}."
