"""How a stage fails: a value that says where, in what way, and whose fault it seems to be."""

from dataclasses import dataclass

from etconform.harness.result import Blame, Outcome, Result, Stage

LOWERING = (Stage.LOWER, Stage.SERIALIZE)

_BLAME_BY_STAGE = {
    Stage.BUILD: Blame.CASE,
    Stage.REFERENCE: Blame.CASE,
    Stage.EXPORT: Blame.EXPORT,
    Stage.QUANTIZE: Blame.QUANTIZER,
}


@dataclass
class Failure(Exception):
    """
    Attributes:
        blame: None if nothing was learnt of the flow: the executor or the machine failed.
        message: For people. Nothing decides by it.
        signature: The same on every processor.
        figure: By how much one of the flow's own bounds was missed.
    """

    outcome: Outcome
    stage: Stage
    blame: Blame | None
    message: str
    signature: str = ""
    figure: str = ""

    def __str__(self) -> str:
        return self.message

    def end(self, result: Result) -> None:
        result.result, result.stage, result.blame = self.outcome, self.stage, self.blame
        result.error, result.signature, result.figure = self.message, self.signature, self.figure


def first_guess(stage: Stage, *, delegates: bool, delegated: bool) -> Blame:
    """What the stage alone says, given whether the flow delegates, and whether it did."""
    if stage in LOWERING:
        return Blame.BACKEND if delegates else Blame.EXPORT
    return _BLAME_BY_STAGE.get(stage, Blame.BACKEND if delegated else Blame.PORTABLE)
