"""A whole repair, as the work of a flow's process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import culprits, driver, experiments, failures, search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.errors import UsageError
from etconform.harness.failure import Failure
from etconform.harness.faults.choices import Nodes
from etconform.harness.flow import Flow
from etconform.harness.graph import names, origins
from etconform.harness.graph.op import Op, operators
from etconform.harness.repair import floats
from etconform.harness.repair.record import Kept, Repair
from etconform.harness.result import Blame, Check, Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare, users_model
from etconform.harness.tracker import Tracker
from etconform.harness.workers.isolation import Send

# In dB.
_LEAST_STEP = 1.0


def fix(
    case: NamedCase, settings: Settings, seconds: float, folder: Path, flow: Flow, send: Send
) -> None:
    """Sends the first `Result`, lines of progress, and then a `Repair` or a `UsageError`.

    Each program that was checked is left in `folder`, below its digest.
    """
    host.start(flow, settings)
    mending = _Mending(
        replace(case, timed=True, keep_in=folder), flow.for_case(case.id), settings, send
    )
    try:
        send(driver.drive(mending.repair(seconds), settings, mending.alive))
    except (UsageError, Failure) as error:
        send(UsageError(str(error)))


@dataclass
class _Mending:
    case: NamedCase
    flow: Flow
    settings: Settings
    send: Callable[[Any], None]
    kept: list[Op] = field(default_factory=list)

    def repair(self, seconds: float) -> Diagnosis[Repair]:
        if reason := self.flow.why_only_lowers():
            raise UsageError(f"a fix must be run to be checked, and it cannot be: {reason}")
        before = yield from self._checked()
        self.send(before)
        if before.broken or before.result.skipped:
            raise UsageError("there is nothing to fix: the model could not be judged")
        if before.flaky:
            return Repair(
                before, before, obstacle="It is flaky, so no change could be shown to help."
            )
        repair = Repair(before, before)
        if self._is_too_noisy(before):
            repair = yield from self._with_floats(repair, seconds)
        if repair.after.result.failed and not repair.obstacle:
            repair = yield from self._with_nodes_kept_out(repair)
        return repair

    def alive(self) -> None:
        self.send(None)

    def _checked(self) -> Diagnosis[Result]:
        """A failure is tried again, since any change might seem to mend one that is flaky."""
        kept = tuple(op.node.name for op in self.kept)
        flow = self.flow.keeping_out(Nodes(kept)) if kept else self.flow
        case = replace(self.case, retried_on=self.settings.cpus)
        return failures.result(case, flow, self.settings)

    @property
    def _limit(self) -> float:
        return users_model.least_sqnr(self.flow, self.settings.min_sqnr)

    def _is_too_noisy(self, result: Result) -> bool:
        """A model that quantizing has ruined may fail there, before any SQNR is measured."""
        sqnr = result.model.quantization_sqnr if result.model else None
        return result.stage == Stage.QUANTIZE if sqnr is None else sqnr < self._limit

    def _with_floats(self, repair: Repair, seconds: float) -> Diagnosis[Repair]:
        if not self.flow.quantizer or self.flow.quantize or self.flow.quantize_eager:
            raise UsageError(
                f"layers are kept in float by a `quantizer`, which {self.flow.name} lacks"
            )
        self.send("Searching for layers to keep in float.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        searching = floats.Search(model, self.flow, seconds, self.alive)
        flow, aim = self.flow, self._limit
        while True:
            try:
                with Tracker.aside().stage(Stage.QUANTIZE):
                    found = yield from searching.reaching(aim)
            except Failure as failure:
                obstacle = f"The model cannot be quantized: {failure.first_line}."
                return replace(repair, obstacle=obstacle)
            repair = replace(
                repair,
                unseen=found.unseen,
                unseen_sqnrs=(found.sqnr_before, found.sqnr),
                quantized_shares=(found.quantized_share_before, found.quantized_share),
            )
            if found.sqnr < self._limit:
                best = f"the whole model in float has {found.sqnr:.1f} dB"
                return replace(repair, obstacle=f"Nothing reaches {self._limit:g} dB: {best}.")
            self.flow = floats.keeping(flow, found.names)
            in_float = [_kept(op) for op in _nodes(model) if op.node.name in found.names]
            repair = replace(repair, in_float=in_float, after=(yield from self._checked()))
            if found.is_whole or not self._is_too_noisy(repair.after):
                return repair
            # The search ran graphs, on some of the calls. The program has the last word.
            aim = found.sqnr + max(found.sqnr - self._limit, _LEAST_STEP)

    def _with_nodes_kept_out(self, repair: Repair) -> Diagnosis[Repair]:
        if repair.after.blame != Blame.BACKEND:
            whose = f"the failure is blamed on {repair.after.blame}, and not on the backend"
            return replace(repair, obstacle=f"Keeping nodes out cannot help: {whose}.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        if not self.flow.export:
            model = prepare.quantized(model, self.flow, Tracker.aside(), budgets=False)
        # A layer costs far more on the portable kernels than what lies between layers.
        nodes = sorted(_nodes(model), key=lambda op: names.is_layer(op.name))
        self.send(f"Searching {len(nodes)} nodes for the fewest to keep out of the delegate.")
        # Segments cost lowerings, so they are judged only once the outputs alone are right.
        for segments in dict.fromkeys((False, self.settings.segments)):
            if not segments and repair.after.check == Check.SEGMENTS:
                continue
            left = [op for op in nodes if op not in self.kept]
            if not (found := (yield from self._search(left, segments))):
                break
            self.kept += found
            after = yield from self._checked()
            repair = replace(repair, kept_out=list(map(_kept, self.kept)), after=after)
            if after.result.passed or after.flaky:
                return repair
        return replace(repair, obstacle="No choice of nodes to keep out makes the model pass.")

    def _search(self, nodes: Sequence[Op], segments: bool) -> Diagnosis[list[Op]]:
        settings = replace(self.settings, segments=segments)

        def suffice(more: list[Op]) -> Diagnosis[bool]:
            choice = Nodes(tuple(op.node.name for op in [*self.kept, *more]))
            result = yield from culprits.without(choice, self.case, self.flow, settings)
            return result.result.passed

        if (yield from suffice(list(nodes))):
            return (yield from search.fewest(nodes, suffice, settings.jobs))
        # The portable kernels may get another operator wrong, or lack it.
        kinds = list(dict.fromkeys(op.name for op in nodes))
        parts = [[op for op in nodes if op.name == kind] for kind in kinds]
        parts += [[op for op in nodes if op.name != kind] for kind in kinds if kinds[2:]]
        enough = yield from search.first(parts, suffice, settings.jobs)
        return (yield from search.fewest(enough or [], suffice, settings.jobs))


def _nodes(model: prepare.Model) -> list[Op]:
    """A name stands for that node in every method."""
    graphs = (method.program.graph_module for method in model.exported.values())
    return list({op.node.name: op for graph in graphs for op in operators(graph)}.values())


def _kept(op: Op) -> Kept:
    return Kept(op.node.name, origins.name(op.node), origins.place(op.node))
