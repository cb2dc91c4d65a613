"""What every source of programs gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from etconform.harness.cost.anatomy import Anatomy
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import CutNetwork, Prepared
from etconform.harness.result import Check
from etconform.harness.tracker import Tracker

# Is told which input sets were wrong. It gives None if there is nothing to judge in segments.
NetworkFor = Callable[[Executor | None, Tracker, Sequence[str | None]], CutNetwork | None]


@dataclass(frozen=True)
class Made:
    """
    Attributes:
        network: Gives its cut programs, which may be lowered only then.
        model: The `Model` that it was made from, unless it was stored.
        checks: Those that this case or this source brings.
        another_model: For a finished program, gives what shows it to be another model's.
        anatomy: Where its costs lie, if it is a model that was lowered in our sight.
        metric: The user's own measure of its outputs, as a `Metric`.
    """

    prepared: Prepared
    network: NetworkFor
    model: Any = None
    checks: Mapping[Check, Callable[..., Any]] = field(default_factory=dict)
    another_model: Callable[[Any], Sequence[Failure]] = lambda subject: ()
    anatomy: Anatomy | None = None
    metric: Any = None

    @property
    def deferred(self) -> Callable[[], Mapping[str, Any]] | None:
        return self.model.deferred if self.model else None

    @classmethod
    def of(cls, prepared: Prepared) -> "Made":
        """For one that has its cut programs with it, if it needs any."""
        return cls(prepared, lambda executor, tracker, wrong: prepared.network)
