"""One flow's side of a comparison: what it does with each operator."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from etconform.devtools_compare import experiments, tracing
from etconform.devtools_compare.tracing import Seen, Trace
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.operator_graph import Graph, flat
from etconform.harness.verdict.expected import Output


class FlowRun:
    """`calls` lead up to the one that is looked at. What could not be done goes in `notes`."""

    def __init__(
        self,
        graph: Graph,
        calls: Sequence[InputSet],
        flow: Flow,
        settings: Settings,
        note: Callable[[str], None],
    ) -> None:
        self.graph, self.flow, self._settings, self._note = graph, flow, settings, note
        self._last = calls[-1]
        self.calls = list(map(flat, calls))
        self.trace = Trace()
        # From a copy of the graph that returns them all.
        self.exposed: dict[str, list[Output]] = {}
        self.outputs: list[Output] = []

    def run_traced(self, folder: Path) -> Diagnosis[None]:
        work = functools.partial(tracing.trace, self.graph.method, self._last, self.flow, folder)
        found = yield from experiments.on_flow(work, self.flow, self._settings)
        if isinstance(found, Failure):
            self._note(f"There is no ETDump of {self.flow.name}: it {experiments.describe(found)}")
            return
        self.trace = found
        if not found.runner:
            self._note(f"The executor of {self.flow.name} writes no ETDump, so there are no times.")

    def run_exposed(self) -> Diagnosis[None]:
        keys = self.graph.visible()
        module = self.graph.returning(keys, and_outputs=True)
        found = yield from experiments.outputs(
            self.graph, module, self.calls, self.flow, self._settings
        )
        if isinstance(found, Failure):
            self._note(f"With every value exposed, {self.flow.name} {experiments.describe(found)}")
            return
        self.exposed = self.graph.by_operator(keys, found)
        self.outputs = found[len(found) - len(self.graph.returned) :]

    def seen(self, key: str) -> Seen:
        return self.trace.operators.get(key, Seen())

    def traced(self, key: str) -> list[Output]:
        """The ETDump's value. That is of one call, so it knows nothing of earlier ones' state."""
        values, value = self.graph.values.get(key, ()), self.seen(key).value
        stateful = self.calls[1:] and self.graph.has_state
        comparable = len(values) == 1 and not values[0].quantize and not stateful
        return [value] if value and comparable else []
