"""Makes a result of what a case's worker left: its last report, its log, and how it died."""

from etconform.harness import machine, signature
from etconform.harness.failure import Failure, first_guess
from etconform.harness.result import Outcome, Result, Segments, Stage
from etconform.harness.workers.pool import Finished


def result_of(finished: Finished, unstarted: Result, *, delegates: bool, prebuilt: bool) -> Result:
    result, input_set = finished.messages[-1] if finished.messages else (unstarted, None)
    if not result.result.passed or finished.death:
        result.log = finished.log
    if not (death := finished.death):
        return result
    if result.stage == Stage.SEGMENTS and not death.raised:
        # The uncut program has been judged, and it is a copy that died.
        result.stage = Stage.COMPARE
        result.segments = Segments(doubt=f"judging it in segments ended early: {death.cause}")
        return result
    no_room = "a file grew past `ulimit -f`" if death.signal == "SIGXFSZ" else None
    if reason := death.cause if death.raised else no_room or machine.why_cannot_write():
        Failure(Outcome.UNKNOWN_FAIL, result.stage, None, reason).end(result)
        result.internal_error = death.internal_error
        return result
    outcome = Outcome.TIMEOUT if death.timed_out else Outcome.CRASH
    delegated = bool(result.partitions) or (prebuilt and not result.has_no_delegate)
    blame = first_guess(result.stage, delegates=delegates, delegated=delegated)
    place = f', input set "{input_set}"' if input_set else ""
    message = f"{death.cause} in {result.stage}{place}\n{result.log[-2000:]}".strip()
    last_words = signature.of_log(result.log)
    mark = signature.of_text(death.cause) + (last_words and f": {last_words}")
    Failure(outcome, result.stage, blame, message, mark).end(result)
    result.signal = death.signal
    if input_set:
        result.input_sets[input_set] = outcome.name
    return result
