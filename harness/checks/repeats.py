"""The check of `--threads`: a program gives the same bits each time that it is run."""

from collections.abc import Iterator

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure

_REPEATS = 2


def check(subject: Subject) -> Iterator[Failure]:
    for _ in range(_REPEATS):
        again = reruns.run(subject, subject.runtime)
        if difference := reruns.difference(subject, subject.outputs, again):
            yield reruns.finding(subject, reruns.VARIES, *difference)
            return
