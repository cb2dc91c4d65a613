"""Adds a worker's death to the evidence of what it was at work on."""

from dataclasses import replace

from etconform.harness import machine, signature
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Failure, Kind
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.workers.child import Death

_OUR_REFERENCE = "etconform was computing error budgets, which costs far more than the model does."
_ON_GARBAGE = (
    "It died only when its memory started as garbage, so it may read a buffer that it never "
    "initialised. Serialize it with InitializedMutableBufferPass."
)


def add(death: Death, log: str, attempt: Attempt) -> None:
    attempt.facts.log = log
    no_room = "a file grew past `ulimit -f`" if death.signal == "SIGXFSZ" else None
    if reason := death.cause if death.raised else no_room or machine.why_cannot_write():
        ours = death.internal_error
        attempt.add(Failure(Outcome.UNKNOWN_FAIL, attempt.stage, None, reason, internal_error=ours))
        return
    outcome = Outcome.TIMEOUT if death.timed_out else Outcome.CRASH
    input_set = f', input set "{attempt.input_set}"' if attempt.input_set else ""
    message = f"{death.cause} in {attempt.stage}{input_set}"
    last_words = signature.of_log(log)
    cause = signature.of_text(death.cause) + (last_words and f": {last_words}")
    failure = attempt.failure(outcome, attempt.stage, message, cause)
    is_overrun = death.timed_out or death.over_memory
    limit = "--timeout" if death.timed_out else "--memory_limit"
    if attempt.check == Check.SEGMENTS:
        message += ", of a cut copy. `--segments off` judges by the outputs alone, which is weak."
        failure.stage = Stage.SEGMENTS
        if is_overrun and _is_in_the_reference(attempt):
            message += f"\n{_OUR_REFERENCE}"
            failure.blame = None
        message += f"\nRaise {limit} so that the segment check can finish." if is_overrun else ""
    elif is_overrun and _is_in_the_reference(attempt):
        message += (
            f"\n{_OUR_REFERENCE} Raise {limit}, give a smaller example, or try --explore off."
        )
        failure.stage, failure.blame = Stage.REFERENCE, None
    elif attempt.stage == Stage.RUN:
        failure.input_set = attempt.input_set
        if attempt.check == Check.STATE and not is_overrun:
            message, failure.blame = f"{message}\n{_ON_GARBAGE}", Blame.PIPELINE
    kind = Kind.OVERRUN if is_overrun else None
    message = f"{message}\n{log[-2000:]}".strip()
    attempt.add(replace(failure, message=message, signal=death.signal, kind=kind))


def _is_in_the_reference(attempt: Attempt) -> bool:
    """Of a model. Quantizing names an input set only once it has come to the graph's answers."""
    is_quantized = attempt.stage == Stage.QUANTIZE and attempt.input_set
    return bool(attempt.facts.model and (attempt.stage == Stage.REFERENCE or is_quantized))
