"""Lowers and runs copies of a graph. Each has a worker of its own, since any of them may crash."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from torch.fx import GraphModule

from etconform.harness import execute
from etconform.harness.errors import InternalError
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
from etconform.harness.workers import pool
from etconform.harness.workers.pool import Finished, Job

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Failed:
    stage: Stage
    error: str

    def __str__(self) -> str:
        return f"failed in {self.stage}: {self.error}"


def isolated(
    work: Callable[[Tracker], _Answer], flow: Flow, settings: Settings
) -> _Answer | Failed:
    """A graph cannot be sent to a spawned worker, so with no fork this process does the work."""

    def attempt(send: Callable[[object], None]) -> None:
        tracker = Tracker.aside()
        tracker.progress = lambda result, _: send(result.stage)
        try:
            with tracker.stage(Stage.EXPORT):
                host.set_up(flow, settings)
            send(work(tracker))
        except Failure as failure:
            send(Failed(failure.stage, failure.message.partition("\n")[0]))

    if settings.start_method == "fork":
        [finished] = pool.run([Job[Finished](attempt, lambda finished: [finished])], settings)
    else:
        attempt((finished := Finished()).messages.append)
    *_, last = Stage.EXPORT, *finished.messages
    if (death := finished.death) and death.internal_error:
        raise InternalError(death.internal_error)
    return Failed(last, death.cause) if death else last


def run(
    graph: Graph, module: GraphModule, calls: Sequence[InputSet], flow: Flow, settings: Settings
) -> list[Output] | Failed:
    """What the last of the calls returns."""

    def work(tracker: Tracker) -> list[Output]:
        with tracker.stage(Stage.EXPORT):
            exported = {FORWARD: graph.exported(module)}
        model = Model(BuiltCase(module, list(calls)), exported=exported)
        with tempfile.TemporaryDirectory() as folder:
            prepared = prepare.lowered(model, flow, Path(folder), tracker)
            outputs = execute.outputs_of(prepared, flow.executor, tracker)[-1]
        return list(outputs[-len(module.graph.output_node().args[0]) :])

    return isolated(work, flow, settings)
