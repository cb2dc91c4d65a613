"""The check that a program loads a second time in one process, and starts as it did at first."""

from collections.abc import Iterator
from dataclasses import replace

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.execute import run_program
from etconform.harness.failure import Failure

_CALLS = 3


def check(subject: Subject) -> Iterator[Failure]:
    prepared = subject.prepared
    calls = prepared.calls[:_CALLS] if prepared.has_state else [prepared.calls[0]] * 2
    ran = run_program(replace(prepared, calls=calls), subject.runtime, subject.tracker.beside())
    try:
        wrong = next(reruns.gone_wrong(subject, ran), None)
    except Failure as failure:
        raise replace(failure, message=f"on its second load: {failure}") from None
    subject.attempt.tried("2 loads")
    if wrong:
        yield reruns.finding(subject, "it is wrong on its second load", *wrong)
