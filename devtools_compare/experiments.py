"""The experiments of a comparison: copies of a graph, lowered and run."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from torch.fx import GraphModule

from etconform.harness import execute
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output

_Answer = TypeVar("_Answer")


def on_flow(
    work: Callable[[Tracker], _Answer], flow: Flow, settings: Settings
) -> Diagnosis[_Answer | Failure]:
    """The flow may be the reference, for which this process was not set up."""

    def set_up_and_work(tracker: Tracker) -> _Answer:
        with tracker.stage(Stage.EXPORT):
            host.set_up(flow, settings)
        return work(tracker)

    return driver.value(Call(set_up_and_work, flow, settings, holds_graphs=True))


def outputs(
    graph: Graph, module: GraphModule, calls: Sequence[InputSet], flow: Flow, settings: Settings
) -> Diagnosis[list[Output] | Failure]:
    """What the last of the calls returns."""

    def work(tracker: Tracker) -> list[Output]:
        with tracker.stage(Stage.EXPORT):
            exported = {FORWARD: graph.exported(module)}
        model = Model(BuiltCase(module, list(calls)), exported=exported)
        with tempfile.TemporaryDirectory() as folder:
            prepared = prepare.lowered(model, flow, Path(folder), tracker)
            last = execute.outputs_of(prepared, flow.executor, tracker)[-1]
        return list(last[-len(module.graph.output_node().args[0]) :])

    return on_flow(work, flow, settings)


def describe(failure: Failure) -> str:
    return f"failed in {failure.stage}: {failure.first_line}"
