"""Lowers and runs copies of a graph. Each has a worker of its own, since any of them may crash."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from torch.fx import GraphModule

from etconform.devtools_compare.graph import Graph
from etconform.harness.executor import Program
from etconform.harness.flow import Flow
from etconform.harness.result import Stage
from etconform.harness.running import host
from etconform.harness.settings import Settings
from etconform.harness.stages import lower, serialize
from etconform.harness.stages.build import FORWARD, InputSet
from etconform.harness.verdict.budget import as_output
from etconform.harness.verdict.expected import Output
from etconform.harness.workers.isolation import Send, for_a_case

_Answer = TypeVar("_Answer")
Enter = Callable[[Stage], None]


@dataclass(frozen=True)
class Failed:
    stage: Stage
    error: str

    def __str__(self) -> str:
        return f"failed in {self.stage}: {self.error}"


def isolated(work: Callable[[Enter], _Answer], flow: Flow, settings: Settings) -> _Answer | Failed:
    """`work` says which stage it enters. A graph cannot be sent to a spawned worker, so where
    there is no fork, this process does the work."""

    def attempt(send: Send) -> None:
        try:
            host.set_up(flow, settings)
            send([work(send)])
        except Exception as error:
            send(f"{type(error).__name__}: {error}".strip().partition("\n")[0])

    messages: list[object] = [Stage.EXPORT]
    if settings.start_method == "fork":
        worker = for_a_case(attempt, settings)
        messages += worker.until_done()
        messages += [worker.death.cause] if worker.death else []
    else:
        attempt(messages.append)
    if isinstance(messages[-1], list):
        return messages[-1][0]
    return Failed([m for m in messages if isinstance(m, Stage)][-1], str(messages[-1]))


def run(
    graph: Graph, module: GraphModule, calls: Sequence[InputSet], flow: Flow, settings: Settings
) -> list[Output] | Failed:
    """What the last of the calls returns."""

    def work(enter: Enter) -> list[Output]:
        assert flow.executor
        exported = graph.exported(module)
        enter(Stage.LOWER)
        edge = lower.lower({FORWARD: exported}, flow)
        lowered = lower.copied_graphs(edge) if flow.executor.reads_graphs else None
        with tempfile.TemporaryDirectory() as folder:
            enter(Stage.SERIALIZE)
            program = Program(Path(folder, "program.pte"), [FORWARD], lowered)
            serialize.serialize(edge, flow, program.path)
            enter(Stage.LOAD)
            loaded = flow.executor.load(replace(program, calls=calls))
            enter(Stage.RUN)
            *_, outputs = (loaded(FORWARD, call.copy().leaves()) for call in calls)
        count = len(module.graph.output_node().args[0])
        return list(map(as_output, outputs[-count:]))

    return isolated(work, flow, settings)
