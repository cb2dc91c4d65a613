"""Evidence: what each attempt at a case showed. It is only ever added to."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from etconform.harness.cpu import Cpu
from etconform.harness.failure import Failure, first_guess
from etconform.harness.result import Check, Outcome, Result, Stage


@dataclass
class Attempt:
    """One go at one case on one processor.

    Attributes:
        facts: What was measured. It has no outcome: the verdict gives that.
        delegates: Whether the program was meant to delegate anything.
        required: The checks without which there is no pass.
        finished: Those that ran to their end, whatever they found.
        right_calls: The input sets whose outputs were compared, and were right.
        notes: What a reader should know before any failure.
        company: The cases that shared its program, or came before it in its process.
        prebuilt: Whether the user built the program, so that its partitions may be unknown.
        check, stage, input_set: Where it is at work.
    """

    facts: Result
    delegates: bool
    required: frozenset[Check] = frozenset(Check)
    finished: set[Check] = field(default_factory=set)
    right_calls: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    company: Sequence[str] = ()
    prebuilt: bool = False
    check: Check | None = None
    stage: Stage = Stage.BUILD
    input_set: str | None = None

    def on(self, cpu: Cpu) -> "Attempt":
        """A copy, for another processor, count of threads or runtime."""
        attempt = copy.deepcopy(self)
        attempt.facts.move_to(cpu)
        return attempt

    @property
    def has_failed(self) -> bool:
        return any(failure.outcome.failed for failure in self.failures)

    def add(self, failure: Failure) -> None:
        # A copy, which does not keep the frames of an exception alive.
        self.failures.append(replace(failure, check=failure.check or self.check, calls=()))

    def tried(self, what: str) -> None:
        """Adds to the line that says what was explored."""
        self.facts.explored = "; ".join(filter(None, [self.facts.explored, what]))

    def found_by(self, check: Check) -> list[Failure]:
        return [failure for failure in self.failures if failure.check == check]

    def failure(
        self,
        outcome: Outcome,
        stage: Stage,
        message: str,
        signature: str,
        input_set: str | None = None,
    ) -> Failure:
        """With a first guess at the blame. A better one takes experiments."""
        facts = self.facts
        delegated = bool(facts.partitions) or (self.prebuilt and not facts.has_no_delegate)
        blame = first_guess(stage, delegates=self.delegates, delegated=delegated)
        return Failure(outcome, stage, blame, message, signature, input_set=input_set)

    def mismatch(self, kind: str, message: str, input_set: str | None = None) -> Failure:
        signature = f"{kind} from {self.facts.base_name.rpartition('/')[2]}"
        return self.failure(
            Outcome.OUTPUT_MISMATCH_FAIL, Stage.COMPARE, message, signature, input_set
        )
