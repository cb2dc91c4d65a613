"""Finds the first operator whose inclusion makes a graph fail, by running it only that far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from etconform.devtools_compare import judging, probe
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

    def first_failing(self, guess: str | None) -> str | None:
        """Bisects, starting at `guess` and the operator before it. None if no cut fails."""
        keys = self._graph.visible()
        # Everything up to `passing` is taken to pass, and `failing` fails.
        passing, failing = -1, len(keys)
        hints = keys[max(0, keys.index(guess) - 1) : keys.index(guess) + 1] if guess in keys else []
        while between := keys[passing + 1 : failing]:
            hints = [key for key in hints if key in between]
            at = keys.index(hints.pop() if hints else between[len(between) // 2])
            fails = self._cut(keys[at]).fails
            if fails is None:
                del keys[at]
                failing -= 1
            elif fails:
                failing = at
            else:
                passing = at
        return keys[failing] if failing < len(keys) else None

    def _cut(self, last: str) -> Cut:
        module = self._graph.returning(self._graph.live_after(last))
        outputs = probe.run(self._graph, module, self._calls, self._flow, self._settings)
        mismatch = self._failure.result == Outcome.OUTPUT_MISMATCH_FAIL
        if isinstance(outputs, probe.Failed):
            alike = not mismatch and outputs.stage == self._failure.stage
            cut = Cut(True if alike else None, f"it {outputs}")
        elif mismatch:
            detail = judging.fault(outputs, judging.expected(module, self._calls, self._flow))
            cut = Cut(bool(detail), detail, outputs[-len(self._graph.values[last]) :])
        else:
            cut = Cut(False)
        self.tried[last] = cut
        self._say(f"Cut after {last}: {'fails' if cut.fails else cut.detail or 'passes'}.")
        return cut
