"""What a worker's parent adds to its result: how it died, and whose fault that seems to be."""

from etconform.harness import signature
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.workers.isolation import Worker

_BY_STAGE = {
    Stage.BUILD: Blame.CASE,
    Stage.REFERENCE: Blame.CASE,
    Stage.EXPORT: Blame.EXPORT,
    Stage.QUANTIZE: Blame.QUANTIZER,
}
LOWERING = (Stage.LOWER, Stage.SERIALIZE)


def note_end(result: Result, worker: Worker, input_set: str | None) -> None:
    """`result` and `input_set` are the last that the worker sent."""
    if not result.result.passed or worker.death:
        result.log = worker.log
    if death := worker.death:
        result.result = Outcome.TIMEOUT if death.timed_out else Outcome.CRASH
        result.signal = death.signal
        place = f', input set "{input_set}"' if input_set else ""
        last_words = signature.of_log(result.log)
        result.error = f"{death.cause} in {result.stage}{place}\n{result.log[-2000:]}".strip()
        result.signature = signature.of_text(death.cause) + (last_words and f": {last_words}")
        if input_set:
            result.input_sets[input_set] = result.result.name


def first_guess(result: Result, *, delegates: bool, prebuilt: bool) -> Blame | None:
    """What the stage and the partitions alone say. None if the harness or the executor failed."""
    if result.result.passed or result.result == Outcome.LOWERED_ONLY:
        return None
    if result.stage in _BY_STAGE:
        return _BY_STAGE[result.stage]
    if result.result == Outcome.UNKNOWN_FAIL and result.stage not in LOWERING:
        return None
    if result.result == Outcome.SKIPPED or result.signature.startswith("no portable kernel"):
        return Blame.PORTABLE
    if result.stage in LOWERING:
        return Blame.BACKEND if delegates else Blame.EXPORT
    return Blame.BACKEND if result.partitions or prebuilt else Blame.PORTABLE
