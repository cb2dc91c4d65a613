"""What the checks that load a program again have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from etconform.harness import signature
from etconform.harness.checks.subject import Subject
from etconform.harness.execute import Ran, run_program
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.result import Outcome, Stage
from etconform.harness.verdict.expected import Output

VARIES = "it changes between identical runs"
# What each call gave, by input set. A program that did not load has the one name "".
Run = Mapping[str, Sequence[Output] | Failure]


def run(subject: Subject, executor: Executor) -> Run:
    try:
        ran = run_program(subject.prepared, executor, subject.tracker.beside())
        return {call.name: outputs for call, outputs in ran}
    except Failure as failure:
        if failure.blame is None:
            raise
        return {"": failure}


def finding(subject: Subject, kind: str, input_set: str, detail: str) -> Failure:
    message = f'input set "{input_set}": {kind}\n{detail}'
    outcome = Outcome.OUTPUT_MISMATCH_FAIL
    return subject.attempt.failure(
        outcome, Stage.COMPARE, message, signature.of_text(kind), input_set
    )


def difference(subject: Subject, one: Run, other: Run) -> tuple[str, str] | None:
    """The first input set that differs, and how. One that failed at first is left out."""
    for name in subject.outputs:
        before, after = (side.get(name, side.get("", ())) for side in (one, other))
        if isinstance(before, Failure) or isinstance(after, Failure):
            if type(before) is not type(after):
                return name, f"One run failed: {before if isinstance(before, Failure) else after}"
        elif detail := how_they_differ(before, after):
            return name, detail
    return None


def gone_wrong(subject: Subject, ran: Iterable[Ran]) -> Iterator[tuple[str, str]]:
    """Each call that is neither right nor what it was at first, and how it differs.

    An executor whose rounding varies from run to run is within its rights.
    """
    for call, outputs in ran:
        if call.name not in subject.outputs:
            continue
        if isinstance(outputs, Failure):
            yield call.name, f"It then failed: {outputs}"
            continue
        detail = how_they_differ(subject.outputs[call.name], outputs)
        if detail and subject.judged(call, outputs)[1].mismatches:
            yield call.name, detail


def how_they_differ(before: Sequence[Output], after: Sequence[Output]) -> str:
    if [output.values.shape for output in before] != [output.values.shape for output in after]:
        return "The shapes of its outputs differ."
    for number, (a, b) in enumerate(
        (x.values, y.values) for x, y in zip(before, after, strict=True)
    ):
        if (differs := np.asarray((a != b) & ((a == a) | (b == b)))).any():
            at = np.unravel_index(differs.argmax(), a.shape)
            count = f"{np.count_nonzero(differs)} of {a.size} elements of output {number} differ"
            return f"{count}, first at {list(map(int, at))}: {a[at]:.8g}, and then {b[at]:.8g}"
    return ""
