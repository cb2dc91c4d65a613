"""The verdict: the one place where evidence becomes a result, and so where a pass is decided."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from etconform.harness.evidence import Attempt
from etconform.harness.failure import Failure
from etconform.harness.graph import delegation
from etconform.harness.result import NOT_RUN, Check, Outcome, Result, Stage

# Of several findings, that of the first check here names the result: it may explain the others.
_PRECEDENCE = (
    None,
    Check.MEMORY,
    Check.REPEATS,
    Check.OUTPUTS,
    Check.SIGNATURE,
    Check.STATE,
    Check.LOADS,
    Check.NOISE,
    Check.SOAK,
    Check.SEGMENTS,
    Check.TIMING,
    Check.PROFILE,
    Check.LANGUAGE,
    Check.LIMITS,
    Check.QUALITY,
    Check.REFERENCE,
)
_AGAINST_THE_REFERENCE = (Check.OUTPUTS, Check.SEGMENTS)
_COMPANY_NAMED = 5


def decide(attempts: Sequence[Attempt]) -> Result:
    """Of one case on one processor. It passes only if no attempt failed, and the last passed."""
    results = list(map(_of_attempt, attempts))
    if not (failures := [result for result in results if result.result.failed]):
        return results[0] if all(result.result.passed for result in results) else results[-1]
    # What fails alone is the easier to run again.
    result = min(failures, key=lambda failure: (not failure.broken, bool(failure.company)))
    alone = [r for r, attempt in zip(results, attempts, strict=True) if not attempt.company]
    if result.company:
        ending = "passed" if alone and alone[-1].result.passed else "did not fail so"
        result.error = (
            f"It failed with {_named(result.company)}, and {ending} alone.\n{result.error}"
        )
    else:
        result.flaky = any(other.result.passed for other in alone)
    for other in failures:
        if other is not result:
            _add(other, result)
    return result


def on_each(attempts: Sequence[Attempt]) -> list[Result]:
    """Of one case, on each processor that it met."""
    cpus = dict.fromkeys(attempt.facts.cpu for attempt in attempts)
    return [decide([a for a in attempts if a.facts.cpu == cpu]) for cpu in cpus]


def _of_attempt(attempt: Attempt) -> Result:
    facts, failures, right_calls = attempt.facts, attempt.failures, attempt.right_calls
    if attempt.found_by(Check.REFERENCE):
        # The program computes another model, so how far it lies from this one says nothing.
        failures, right_calls = [f for f in failures if not _rests_on_the_reference(f)], []
        facts = replace(facts, outputs=[], failing_snrs={}, segments=None, artifact=None)
    failures = failures or _unanswered(attempt)
    delegated = attempt.prebuilt or not attempt.delegates or _is_delegated(facts)
    success = Outcome.SUCCESS if delegated else Outcome.SUCCESS_UNDELEGATED
    sets = dict.fromkeys(facts.all_sets, NOT_RUN) | dict.fromkeys(right_calls, success.name)
    if not failures:
        return replace(_with_sets(facts, sets), result=success, stage=Stage.COMPARE, log="")
    ranked = sorted(failures, key=_rank)
    for failure in reversed(ranked):
        if failure.input_set in sets and failure.outcome.failed:
            sets[str(failure.input_set)] = failure.outcome.name
    decisive = ranked[0]
    return replace(
        _with_sets(facts, sets),
        result=decisive.outcome,
        stage=decisive.stage,
        blame=decisive.blame,
        check=decisive.check,
        signature=decisive.signature,
        figure=decisive.figure,
        signal=decisive.signal,
        error=_told(attempt.notes, failures, decisive),
        internal_error=next(filter(None, (failure.internal_error for failure in ranked)), ""),
        failing_snrs=dict(facts.failing_snrs),
        company=list(attempt.company) if decisive.outcome.failed else [],
    )


def _is_delegated(facts: Result) -> bool:
    sides = facts.delegated_ops, facts.undelegated_ops
    if facts.is_users or facts.model:
        return bool(facts.partitions) and delegation.computes(*sides)
    return bool(facts.partitions) and delegation.took_its_operator(facts.base_name, *sides)


def _with_sets(facts: Result, sets: Mapping[str, str]) -> Result:
    given = {name: ending for name, ending in sets.items() if name not in facts.explored_sets}
    return replace(facts, input_sets=given, explored_sets={n: sets[n] for n in facts.explored_sets})


def _rests_on_the_reference(failure: Failure) -> bool:
    is_mismatch = failure.outcome == Outcome.OUTPUT_MISMATCH_FAIL
    return failure.check in (Check.LIMITS, Check.QUALITY) or (
        is_mismatch and failure.check in _AGAINST_THE_REFERENCE
    )


def _unanswered(attempt: Attempt) -> list[Failure]:
    """A check that neither finished nor said why not is a fault of ours."""
    missing = sorted((attempt.required | {Check.OUTPUTS}) - attempt.finished)
    if not missing and attempt.right_calls:
        return []
    message = f"no answer from the check of {', '.join(missing or [Check.OUTPUTS])}"
    return [Failure(Outcome.UNKNOWN_FAIL, attempt.stage, None, message, internal_error=message)]


def _rank(failure: Failure) -> tuple[bool, bool, int, int]:
    """Within a check, a death is worse than a wrong answer, and that than a refusal."""
    outcome = failure.outcome
    return not failure.broken, not outcome.failed, _PRECEDENCE.index(failure.check), -outcome


def _told(notes: Sequence[str], failures: Sequence[Failure], decisive: Failure) -> str:
    """Every failure. Wrong outputs keep their order, after any segment that explains them."""

    def place(failure: Failure) -> tuple[bool, bool, int]:
        leads = failure is decisive and (failure.signal or failure.check != Check.OUTPUTS)
        order = list(Check).index(failure.check) if failure.check else -1
        return not (failure.broken or leads), not failure.outcome.failed, order

    messages = (failure.message for failure in sorted(failures, key=place))
    return "\n".join(dict.fromkeys([*notes, *messages]))


def _add(other: Result, result: Result) -> None:
    """What another attempt showed, and the one that names the result did not."""
    sets = {
        name: outcome.name
        for name, outcome in other.failing_sets.items()
        if result.all_sets.get(name, "").startswith(Outcome.SUCCESS.name)
    }
    if sets or other.result != result.result:
        where = f"With {_named(other.company)}" if other.company else "On another run"
        result.error += f"\n{where}, it ended as {other.result.name}:\n{other.error}"
    for name, ending in sets.items():
        (result.explored_sets if name in result.explored_sets else result.input_sets)[name] = ending
    for name, snr in other.failing_snrs.items():
        result.failing_snrs[name] = min(snr, result.failing_snrs.get(name, snr))
    result.internal_error = result.internal_error or other.internal_error


def _named(company: Sequence[str]) -> str:
    """The last are the likeliest cause."""
    names, rest = ", ".join(company[-_COMPANY_NAMED:]), len(company) - _COMPANY_NAMED
    return f"{names} and {rest} more" if rest > 0 else names
