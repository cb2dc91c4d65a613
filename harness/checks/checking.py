"""Which checks a case must meet, and making them."""

from collections.abc import Mapping

from etconform.harness.case import AnyCase, NamedCase
from etconform.harness.checks import (
    limits,
    loads,
    memory,
    noise,
    outputs,
    quality,
    repeats,
    segments,
    soak,
    state,
    timing,
)
from etconform.harness.checks.subject import CheckFunction, Subject
from etconform.harness.evidence import Attempt
from etconform.harness.flow import Flow
from etconform.harness.result import Check, Result, Stage
from etconform.harness.settings import Settings

# In the order in which they are made. A case or a source may bring its own function for any.
# Segments come last, since they take the most time and memory.
_CHECKS: Mapping[Check, CheckFunction | None] = {
    Check.OUTPUTS: outputs.check,
    Check.SIGNATURE: None,
    Check.LIMITS: limits.check,
    Check.REFERENCE: None,
    Check.QUALITY: quality.check,
    Check.STATE: state.check,
    Check.LOADS: loads.check,
    Check.NOISE: noise.check,
    Check.TIMING: timing.check,
    Check.MEMORY: memory.check,
    Check.REPEATS: repeats.check,
    Check.SOAK: soak.check,
    Check.LANGUAGE: None,
    Check.PROFILE: None,
    Check.SEGMENTS: segments.check,
}
_NEED_NO_OUTPUTS = (Check.OUTPUTS, Check.SIGNATURE, Check.LIMITS, Check.PROFILE)


def unstarted(case: AnyCase, flow: Flow, settings: Settings) -> Attempt:
    """On the first processor. What it must meet is settled here, before anything runs."""
    required = {Check.OUTPUTS, Check.LIMITS, Check.STATE, Check.NOISE, Check.SEGMENTS}
    named = case if isinstance(case, NamedCase) else None
    explores = case.explores if isinstance(case, NamedCase) else bool(case.before.explored_sets)
    is_users = case.is_users if isinstance(case, NamedCase) else case.before.is_users
    wanted = {
        Check.LOADS: explores and settings.explore,
        Check.SOAK: settings.soak,
        Check.MEMORY: settings.memory_check,
        Check.REPEATS: settings.threads,
        Check.TIMING: case.whole_model or is_users,
        Check.QUALITY: is_users,
        Check.SIGNATURE: named and named.given.pte,
    }
    required |= {check for check, is_wanted in wanted.items() if is_wanted}
    required |= set(named.checks if named else ())
    facts = Result(case.id, flow.name, dict(case.params), **vars(settings.cpus[0]))
    facts.is_users = is_users
    stage = Stage.BUILD if named else Stage.LOAD
    return Attempt(facts, flow.for_case(case.id).delegates, frozenset(required), stage=stage)


def run(subject: Subject) -> None:
    """Adds what each required check finds to the attempt."""
    tracker, attempt = subject.tracker, subject.attempt
    requirements = subject.prepared.requirements
    attempt.delegates, attempt.prebuilt = requirements.delegates, requirements.prebuilt
    for name, usual in _CHECKS.items():
        function = subject.made.checks.get(name, usual)
        if any(failure.broken for failure in attempt.failures):
            return
        if name in attempt.required and function and (subject.outputs or name in _NEED_NO_OUTPUTS):
            with tracker.working_for(name), tracker.ending():
                for failure in function(subject):
                    tracker.found(failure)
                attempt.finished.add(name)
