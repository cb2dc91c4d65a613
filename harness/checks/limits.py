"""The check of what a flow or a user asks beside right outputs: SQNR, partitions, a tolerance."""

from collections.abc import Iterator
from dataclasses import replace

from etconform.harness import signature
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.requirements import Requirements
from etconform.harness.result import Outcome, Result
from etconform.harness.tracker import OUTCOME_OF_ERROR
from etconform.harness.verdict import fidelity

_WARNING = "Quantizing "


def check(subject: Subject) -> Iterator[Failure]:
    """One failure for all that were missed, at the stage of the first."""
    requirements, attempt = subject.prepared.requirements, subject.attempt
    if attempt.facts.is_users and requirements.quantization_snrs and (cost := _cost(subject)):
        requirements = replace(requirements, quantization_snrs=cost.snrs)
        _note(cost, requirements, attempt.facts)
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


def _cost(subject: Subject) -> fidelity.Cost | None:
    """That of the program which ships. Where that gave no right outputs, its graph stands in."""
    calls = [call for call in subject.prepared.calls if call.unquantized]
    # An early bundle has only the first output of the float model.
    if any(len(call.unquantized) < len(call.expected) for call in calls):
        return None
    right = subject.attempt.right_calls
    return fidelity.worst(
        (c.name, c.unquantized, subject.outputs[c.name] if c.name in right else c.expected)
        for c in calls
    )


def _note(cost: fidelity.Cost, requirements: Requirements, facts: Result) -> None:
    if not facts.model or requirements.min_sqnr is None:
        return
    facts.model.quantization_sqnr = cost.sqnr
    # A stored program has the warning of the run that made it.
    facts.warnings = [text for text in facts.warnings if not text.startswith(_WARNING)]
    if cost.sqnr < requirements.min_sqnr:
        what = "has ruined the model" if facts.model.ruined else "costs too much"
    elif facts.model.ruined:
        what = "costs much"
    else:
        return
    title = f'{_WARNING}{what}: {cost.sqnr:.1f} dB from the float model, on "{cost.input_set}".'
    facts.warnings.append("\n".join([title, *requirements.worst_layers]))
