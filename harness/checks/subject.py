"""What a check is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from etconform.harness.evidence import Attempt
from etconform.harness.execute import Ran
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared
from etconform.harness.settings import Settings
from etconform.harness.sources.made import Made
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output


@dataclass(frozen=True)
class Subject:
    """One program on one executor.

    Attributes:
        ran: Its calls, if a pack has made them already.
        outputs: What its first load gave, by input set. The check of outputs fills it.
    """

    made: Made
    executor: Executor | None
    settings: Settings
    tracker: Tracker
    ran: Iterable[Ran] | None = None
    outputs: dict[str, Sequence[Output]] = field(default_factory=dict)

    @property
    def prepared(self) -> Prepared:
        return self.made.prepared

    @property
    def attempt(self) -> Attempt:
        return self.tracker.attempt

    @property
    def runtime(self) -> Executor:
        """The executor, for a check that comes only once there are outputs."""
        assert self.executor
        return self.executor


# Yields each finding as it is seen, and none if the check holds. It raises if it cannot finish.
CheckFunction = Callable[[Subject], Iterable[Failure]]
