"""What a check is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from etconform.harness.evidence import Attempt
from etconform.harness.execute import Ran
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Stage
from etconform.harness.settings import Settings
from etconform.harness.sources.made import Made
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import Verdict, compare
from etconform.harness.verdict.expected import Output


@dataclass(frozen=True)
class Subject:
    """One program, on the executor that its flow has for one processor.

    Attributes:
        ran: Its calls, if a pack has made them already.
        outputs: What its first load gave, by input set. The check of outputs fills it.
    """

    made: Made
    flow: Flow
    settings: Settings
    tracker: Tracker
    ran: Iterable[Ran] | None = None
    outputs: dict[str, Sequence[Output]] = field(default_factory=dict)

    @property
    def prepared(self) -> Prepared:
        return self.made.prepared

    @property
    def executor(self) -> Executor | None:
        return self.flow.executor

    @property
    def attempt(self) -> Attempt:
        return self.tracker.attempt

    def judged(self, call: PreparedCall, outputs: Sequence[Output]) -> tuple[PreparedCall, Verdict]:
        """With the call's real budgets, if they were deferred and their stand-ins do not hold.

        If it turns out to have none, only its form can be wrong. If that is right, the call
        expects nothing, and is neither right nor wrong.
        """
        half_arithmetic = self.runtime.has_half_arithmetic()
        verdict, deferred = compare(outputs, call.expected, half_arithmetic), self.made.deferred
        if not (verdict.mismatches and deferred and call.name in self.attempt.facts.explored_sets):
            return call, verdict
        with self.tracker.stage(Stage.REFERENCE, call.name):
            real = deferred().get(call.name)
        if real:
            return replace(call, expected=real), compare(outputs, real, half_arithmetic)
        if misshapen := [found for found in verdict.mismatches if not found.is_of_values]:
            return call, replace(verdict, mismatches=misshapen)
        return replace(call, expected=()), Verdict([], [])

    @property
    def runtime(self) -> Executor:
        """The executor, for a check that comes only once there are outputs."""
        assert self.executor
        return self.executor


# Yields each finding as it is seen, and none if the check holds. It raises if it cannot finish.
CheckFunction = Callable[[Subject], Iterable[Failure]]
