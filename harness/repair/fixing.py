"""A whole repair, as the work of a flow's process."""

import functools
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.checks import measuring
from etconform.harness.diagnose import experiments
from etconform.harness.diagnose.culprits import Trials
from etconform.harness.diagnose.search import fewest
from etconform.harness.errors import UsageError
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Flow
from etconform.harness.graph import origins
from etconform.harness.graph.op import CONVOLUTIONS, PRODUCTS, Op, operators
from etconform.harness.prepared import Prepared
from etconform.harness.repair import floats
from etconform.harness.repair.record import Kept, Repair
from etconform.harness.result import Blame, Result, Stage
from etconform.harness.scheduling import host, scheduler
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.tracker import Tracker
from etconform.harness.workers.isolation import Send


def fix(
    case: NamedCase, settings: Settings, seconds: float, folder: Path, flow: Flow, send: Send
) -> None:
    """Sends the first `Result`, lines of progress, and then a `Repair` or a `UsageError`.

    A program that has passed is left in `folder`.
    """
    host.start(flow, settings)
    case = replace(case, then=functools.partial(_measure_and_keep, folder))
    try:
        send(_Mending(case, flow.for_case(case.id), settings, send).repair(seconds))
    except (UsageError, Failure) as error:
        send(UsageError(str(error)))


@dataclass
class _Mending:
    case: NamedCase
    flow: Flow
    settings: Settings
    send: Callable[[Any], None]
    kept: list[Op] = field(default_factory=list)

    def repair(self, seconds: float) -> Repair:
        if reason := self.flow.why_only_lowers():
            raise UsageError(f"a fix must be run to be checked, and it cannot be: {reason}")
        before = self._checked()
        self.send(before)
        if before.broken or before.result.skipped:
            raise UsageError("there is nothing to fix: the model could not be judged")
        repair = Repair(before, before)
        if self._is_too_noisy(before):
            repair = self._with_floats(repair, seconds)
        if repair.after.result.failed and not repair.obstacle:
            repair = self._with_nodes_kept_out(repair)
        return repair

    def _checked(self) -> Result:
        names = tuple(op.node.name for op in self.kept)
        flow = self.flow.keeping_out(Nodes(names)) if names else self.flow
        return scheduler.result(self.case, flow, self.settings)

    @property
    def _figure(self) -> float | None:
        return self.flow.min_sqnr if self.settings.min_sqnr is None else self.settings.min_sqnr

    def _is_too_noisy(self, result: Result) -> bool:
        """A model that quantizing has ruined may fail there, before any SQNR is measured."""
        sqnr = result.model.quantization_sqnr if result.model else None
        if self._figure is None or sqnr is None:
            return self._figure is not None and result.stage == Stage.QUANTIZE
        return sqnr < self._figure

    def _with_floats(self, repair: Repair, seconds: float) -> Repair:
        figure = self._figure
        if not self.flow.quantizer or self.flow.quantize or self.flow.quantize_eager:
            raise UsageError(
                f"layers are kept in float by a `quantizer`, which {self.flow.name} lacks"
            )
        assert figure is not None
        self.send("Searching for layers to keep in float.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        search = floats.Search(model, self.flow, seconds, self._alive)
        try:
            with Tracker.aside().stage(Stage.QUANTIZE):
                spared = search.reaching(figure)
        except Failure as failure:
            cause = failure.message.partition("\n")[0]
            return replace(repair, obstacle=f"The model cannot be quantized: {cause}.")
        repair = replace(
            repair,
            unseen=spared.unseen,
            unseen_sqnrs=(spared.sqnr_before, spared.sqnr),
            quantized_shares=(spared.quantized_share_before, spared.quantized_share),
        )
        if spared.names is None:
            best = f"the best that was found is {spared.sqnr:.1f} dB"
            return replace(repair, obstacle=f"No layers in float reach {figure:g} dB: {best}.")
        self.flow = floats.sparing(self.flow, spared.names)
        in_float = [_kept(op) for op in _nodes(model) if op.node.name in spared.names]
        return replace(repair, in_float=in_float, after=self._checked())

    def _with_nodes_kept_out(self, repair: Repair) -> Repair:
        if repair.after.blame != Blame.BACKEND:
            whose = f"the failure is blamed on {repair.after.blame}, and not on the backend"
            return replace(repair, obstacle=f"Keeping nodes out cannot help: {whose}.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        if not self.flow.export:
            model = prepare.quantized(model, self.flow, Tracker.aside(), budgets=False)
        # A layer costs far more on the portable kernels than what lies between layers.
        nodes = sorted(_nodes(model), key=lambda op: op.is_a(*CONVOLUTIONS, *PRODUCTS))
        self.send(f"Searching {len(nodes)} nodes for the fewest to keep out of the delegate.")
        # Segments cost lowerings, so they are judged only once the outputs alone are right.
        for segments in dict.fromkeys((False, self.settings.segments)):
            if not segments and repair.after.is_wrong_only_in_segments:
                continue
            if not (found := self._search([op for op in nodes if op not in self.kept], segments)):
                break
            self.kept += found
            repair = replace(repair, kept_out=list(map(_kept, self.kept)), after=self._checked())
            if repair.after.result.passed:
                return repair
        return replace(repair, obstacle="No choice of nodes to keep out makes the model pass.")

    def _search(self, nodes: Sequence[Op], segments: bool) -> list[Op]:
        trials = Trials(self.flow, replace(self.settings, segments=segments), self._alive)

        def cures(sets: list[list[Op]]) -> list[bool]:
            choices = [Nodes(tuple(op.node.name for op in [*self.kept, *own])) for own in sets]
            return [r.result.passed for r in trials.run([(self.case, c) for c in choices])]

        kinds = list(dict.fromkeys(op.name for op in nodes))
        # The portable kernels may get another operator wrong, or lack it.
        for sets in (
            [list(nodes)],
            [[op for op in nodes if op.name == kind] for kind in kinds],
            [[op for op in nodes if op.name != kind] for kind in kinds if kinds[2:]],
        ):
            for own, is_cure in zip(sets, cures(sets), strict=True):
                if is_cure:
                    return fewest(own, cures, self.settings.jobs)
        return []

    def _alive(self) -> None:
        self.send(None)


def _nodes(model: prepare.Model) -> list[Op]:
    """A name stands for that node in every method."""
    graphs = (method.program.graph_module for method in model.exported.values())
    return list({op.node.name: op for graph in graphs for op in operators(graph)}.values())


def _kept(op: Op) -> Kept:
    return Kept(op.node.name, origins.name(op.node), origins.place(op.node))


def _measure_and_keep(
    folder: Path, _: Any, prepared: Prepared, executor: Executor, outputs: Any, tracker: Tracker
) -> None:
    result = tracker.result
    if result.model and outputs.keys() == result.input_sets.keys():
        measuring.note_cost(prepared, executor, tracker)
    if result.result.passed:
        # A question of blame passes through here too.
        for older in folder.iterdir():
            older.unlink()
        for path in (prepared.program, *prepared.data_files):
            shutil.copy(path, folder)
