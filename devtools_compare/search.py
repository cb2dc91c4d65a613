"""Finds the first operator whose inclusion makes a graph fail, by running it only that far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from etconform.devtools_compare import experiments, judging
from etconform.harness.diagnose import search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.verdict.expected import Output


@dataclass(frozen=True)
class Cut:
    """`fails` is None if the cut failed in some other way. `values` are its last operator's."""

    fails: bool | None
    detail: str = ""
    values: list[Output] = field(default_factory=list)


class Cuts:
    """A cut returns only what the rest of the graph would read, so fusions before it survive."""

    def __init__(
        self,
        graph: Graph,
        calls: Sequence[InputSet],
        failure: Result,
        flow: Flow,
        settings: Settings,
        say: Callable[[str], None],
    ) -> None:
        self._graph, self._calls, self._failure = graph, calls, failure
        self._flow, self._settings, self._say = flow, settings, say
        self.tried: dict[str, Cut] = {}

    def first_failing(self, guess: str | None) -> Diagnosis[str | None]:
        """Bisects, starting at `guess` and the operator before it. None if no cut fails."""
        keys = self._graph.visible()
        hints = [keys.index(guess), keys.index(guess) - 1] if guess in keys else []
        at = yield from search.boundary(len(keys), lambda n: self._fails(keys[n]), hints=hints)
        return keys[at] if at < len(keys) else None

    def _fails(self, last: str) -> Diagnosis[bool | None]:
        module = self._graph.returning(self._graph.live_after(last))
        outputs = yield from experiments.outputs(
            self._graph, module, self._calls, self._flow, self._settings
        )
        mismatch = self._failure.result == Outcome.OUTPUT_MISMATCH_FAIL
        if isinstance(outputs, Failure):
            alike = not mismatch and outputs.stage == self._failure.stage
            cut = Cut(True if alike else None, f"it {experiments.describe(outputs)}")
        elif mismatch:
            detail = judging.fault(outputs, judging.expected(module, self._calls, self._flow))
            cut = Cut(bool(detail), detail, outputs[-len(self._graph.values[last]) :])
        else:
            cut = Cut(False)
        self.tried[last] = cut
        self._say(f"Cut after {last}: {'fails' if cut.fails else cut.detail or 'passes'}.")
        return cut.fails
