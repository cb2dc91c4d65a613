"""The check of what a flow or a user asks beside right outputs: SQNR, partitions, a tolerance."""

from collections.abc import Iterator
from dataclasses import replace

from etconform.harness import signature
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.result import Outcome
from etconform.harness.tracker import OUTCOME_OF_ERROR


def check(subject: Subject) -> Iterator[Failure]:
    """One failure for all that were missed, at the stage of the first."""
    requirements, attempt = subject.prepared.requirements, subject.attempt
    wrong = {failure.input_set for failure in attempt.failures}
    shares = (
        requirements.tolerance_used(subject.outputs[call.name], call.expected)
        for call in subject.prepared.calls
        if call.name in subject.outputs and call.name not in wrong
    )
    if misses := list(requirements.misses(attempt.facts.partitions, max(shares, default=0.0))):
        (stage, *_), limits, figures = zip(*misses, strict=True)
        outcome = OUTCOME_OF_ERROR.get(stage, Outcome.OUTPUT_MISMATCH_FAIL)
        figure = "; ".join(figures)
        failure = attempt.failure(outcome, stage, figure, signature.of_text("; ".join(limits)))
        yield replace(failure, figure=figure)
