"""The check of `--memory_check`: nothing changes when memory is poisoned and fenced."""

from collections.abc import Iterator
from dataclasses import replace

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure, Kind
from etconform.harness.prepared import POISONS
from etconform.harness.processors.placing import on_runner
from etconform.harness.result import Outcome, Stage

_UNWRITTEN = "it reads planned memory that nothing has written"
_PADDING = "out of bounds: its outputs depend on what lies beside a tensor"
_UNINITIALIZED = (
    "A buffer that a model writes starts undefined, unless the program is serialized with "
    "InitializedMutableBufferPass."
)


def check(subject: Subject) -> Iterator[Failure]:
    if found := next(filter(None, (_with_poison(subject, fill) for fill in POISONS)), None):
        yield found


def _with_poison(subject: Subject, poison: int) -> Failure | None:
    facts = subject.attempt.facts
    runner = on_runner(subject.executor, facts.flow, facts.cpu)

    def run(planned: int, padding: int) -> reruns.Run:
        return reruns.run(subject, replace(runner, fills=(planned, padding)))

    poisoned = run(poison, poison)
    for failure in poisoned.values():
        if isinstance(failure, Failure) and failure.kind == Kind.MEMORY_FAULT:
            return failure
    if not reruns.difference(subject, subject.outputs, poisoned):
        return None
    # A kernel may round otherwise at another address, so compare like with like.
    clean = run(0, 0)
    if isinstance(failure := clean.get("", ()), Failure):
        message = f"its memory could not be checked: {failure}"
        raise Failure(Outcome.SKIPPED, Stage.LOAD, failure.blame, message, "not checked")
    if difference := reruns.difference(subject, clean, run(0, 0)):
        return reruns.finding(subject, reruns.VARIES, *difference)
    if difference := reruns.difference(subject, clean, run(0, poison)):
        return reruns.finding(subject, _PADDING, *difference)
    if difference := reruns.difference(subject, clean, poisoned):
        name, detail = difference
        return reruns.finding(subject, _UNWRITTEN, name, f"{detail}\n{_UNINITIALIZED}")
    # All the runner's runs agree, and may all be wrong.
    ran = ((call, clean[call.name]) for call in subject.prepared.calls if call.name in clean)
    for name, detail in reruns.gone_wrong(subject, ran):
        return reruns.finding(subject, "it is wrong on the C++ runner", name, detail)
    return None
