"""A whole repair, as the work of a flow's process."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.cost import arithmetic
from etconform.harness.diagnose import culprits, driver, experiments, failures, search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.errors import UsageError
from etconform.harness.failure import Failure
from etconform.harness.faults.choices import Nodes
from etconform.harness.faults.masking import KEPT_OUT
from etconform.harness.flow import Flow
from etconform.harness.graph import names, origins
from etconform.harness.graph.op import Op, operators
from etconform.harness.repair import floats, stock
from etconform.harness.repair.record import Kept, Repair
from etconform.harness.result import Blame, Check, Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources import building, prepare, users_model
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.quality import Quality
from etconform.harness.workers.isolation import Send

# In dB.
_LEAST_STEP, _MOST_STEP = 1.0, 6.0
_MOST_OTHERS = 3


def fix(
    case: NamedCase, settings: Settings, seconds: float, folder: Path, flow: Flow, send: Send
) -> None:
    """Sends the first `Result`, lines of progress, and then a `Repair` or a `UsageError`.

    Each program that was checked is left in `folder`, below its digest.
    """
    host.start(flow, settings)
    mending = _Mending(
        replace(case, keep_in=folder), flow.for_case(case.id), settings, seconds, send
    )
    try:
        send(driver.drive(mending.repair(), settings, mending.alive))
    except (UsageError, Failure) as error:
        send(UsageError(str(error)))


@dataclass
class _Mending:
    case: NamedCase
    flow: Flow
    settings: Settings
    seconds: float
    send: Callable[[Any], None]
    kept: list[Op] = field(default_factory=list)
    in_float: Sequence[str] = ()

    def repair(self) -> Diagnosis[Repair]:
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
            repair = yield from self._with_floats(repair)
        if repair.after.result.failed and not repair.obstacle:
            repair = yield from self._with_nodes_kept_out(repair)
        # Only a program that is right is held to a quality.
        if self._is_too_noisy(repair.after) and repair.kept_out and not repair.obstacle:
            repair = yield from self._with_floats(repair)
        if self.flow.replaces_as:
            return replace(repair, in_float=[*repair.in_float, *repair.kept_out], kept_out=[])
        if repair.after.result.passed and repair.kept_out:
            repair = yield from self._with_stock_partitioner(repair)
        return repair

    def alive(self) -> None:
        self.send(None)

    def _checked(self, nodes: Sequence[Op] | None = None) -> Diagnosis[Result]:
        """A failure is tried again, since any change might seem to mend one that is flaky."""
        kept = tuple(op.node.name for op in (self.kept if nodes is None else nodes))
        flow = self._quantizing.keeping_out(Nodes(kept)) if kept else self._quantizing
        case = replace(self.case, retried_on=self.settings.cpus)
        return failures.result(case, flow, self.settings)

    @property
    def _quantizing(self) -> Flow:
        """With the layers that are kept in float so far."""
        return floats.keeping(self.flow, self.in_float) if self.in_float else self.flow

    @property
    def _limit(self) -> float:
        return users_model.least_sqnr(self.flow, self.settings.min_sqnr)

    def _is_too_noisy(self, result: Result) -> bool:
        """A model that quantizing has ruined may fail there, before any SQNR is measured."""
        sqnr = result.model.quantization_sqnr if result.model else None
        if result.model and result.model.missed_limits and self.flow.quantizes:
            return True
        return result.stage == Stage.QUANTIZE if sqnr is None else sqnr < self._limit

    def _with_floats(self, repair: Repair) -> Diagnosis[Repair]:
        if not self.flow.quantizer or self.flow.quantize or self.flow.quantize_eager:
            raise UsageError(
                f"layers are kept in float by a `quantizer`, which {self.flow.name} lacks"
            )
        self.send("Searching for layers to keep in float.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        limits = self.settings.min_metric, self.settings.min_top1
        quality = Quality(building.metric_of(model.built), *limits, model.built.gives_scores)
        searching = floats.Search(model, self.flow, quality, self.seconds, self.alive)
        aim = self._limit
        while True:
            try:
                with Tracker.aside().stage(Stage.QUANTIZE):
                    found = yield from searching.reaching(aim)
            except Failure as failure:
                obstacle = f"The model cannot be quantized: {failure.first_line}."
                return replace(repair, obstacle=obstacle)
            repair = replace(
                repair,
                unseen=0 if quality.has_limits else found.unseen,
                unseen_sqnrs=(found.sqnr_before, found.sqnr),
                quantized_shares=(found.quantized_share_before, found.quantized_share),
            )
            if found.sqnr < self._limit:
                best = f"the whole model in float has {found.sqnr:.1f} dB"
                return replace(repair, obstacle=f"Nothing reaches {self._limit:g} dB: {best}.")
            self.in_float = found.names
            in_float = [_kept(op) for op in _nodes(model) if op.node.name in found.names]
            code, after = stock.float_code(self.flow, found.names), (yield from self._checked())
            repair = replace(repair, in_float=in_float, float_code=code, after=after)
            if found.is_whole or not self._is_too_noisy(repair.after):
                return repair
            # The search ran graphs, on some of the calls. The program has the last word.
            aim = found.sqnr + min(max(found.sqnr - self._limit, _LEAST_STEP), _MOST_STEP)

    def _with_nodes_kept_out(self, repair: Repair) -> Diagnosis[Repair]:
        if repair.after.check == Check.QUALITY:
            return replace(repair, obstacle="The program is right, and still under your limit.")
        if repair.after.blame != Blame.BACKEND:
            whose = f"the failure is blamed on {repair.after.blame}, and not on the backend"
            return replace(repair, obstacle=f"Keeping nodes out cannot help: {whose}.")
        model = experiments.float_model(self.case, self.flow, self.settings)
        if not (self.flow.export or self.flow.replaces_as):
            model = prepare.quantized(model, self._quantizing, Tracker.aside(), budgets=False)
        # What has least work is likeliest to cost least on the portable kernels.
        nodes = sorted(
            _nodes(model), key=lambda op: (names.is_layer(op.name), arithmetic.of(op.node, {}))
        )
        self.send(f"Searching {len(nodes)} nodes for the fewest to keep out of the delegate.")
        # Segments cost lowerings, so they are judged only once the outputs alone are right.
        for segments in dict.fromkeys((False, self.settings.segments)):
            if not segments and repair.after.check == Check.SEGMENTS:
                continue
            left = [op for op in nodes if op not in self.kept]
            if not (found := (yield from self._search(left, segments, self.kept))):
                break
            self.kept += found
            after = yield from self._checked()
            repair = replace(repair, kept_out=list(map(_kept, self.kept)), after=after)
            if after.result.passed:
                return (yield from self._fastest(repair, nodes, segments))
            if after.flaky or after.check == Check.QUALITY:
                return repair
        return replace(repair, obstacle="No choice of nodes to keep out makes the model pass.")

    def _fastest(self, repair: Repair, nodes: Sequence[Op], segments: bool) -> Diagnosis[Repair]:
        """If this one cost time, it seeks repairs that do without some of its nodes."""
        has_time = [
            bool(side.model and side.model.latency) for side in (repair.before, repair.after)
        ]
        if not has_time[1] or (has_time[0] and not _is_faster(repair.before, repair.after)):
            return repair
        deadline, repairs = time.monotonic() + self.seconds, [(self.kept, repair.after)]
        banned = [[op] for op in reversed(self.kept)]
        for _ in range(_MOST_OTHERS):
            if not banned or time.monotonic() > deadline:
                break
            self.send("Searching for a faster repair.")
            without = banned.pop(0)
            rest = [op for op in nodes if op not in without]
            found = yield from self._search(rest, segments, [], by_kinds=False)
            if found and all(set(found) != set(kept) for kept, _ in repairs):
                if (after := (yield from self._checked(found))).result.passed:
                    repairs.append((found, after))
                banned += [[*without, op] for op in found if op not in self.kept]
        self.kept, best = repairs[0]
        for kept, after in repairs[1:]:
            if _is_faster(after, best) and best.weak >= after.weak:
                self.kept, best = kept, after
        slower = [
            (list(map(_kept, kept)), after.model.latency or 0.0)
            for kept, after in repairs
            if after is not best and after.model
        ]
        return replace(repair, kept_out=list(map(_kept, self.kept)), after=best, slower=slower)

    def _with_stock_partitioner(self, repair: Repair) -> Diagnosis[Repair]:
        """If leaving out whole operators gives the same bytes."""
        after = repair.after
        operators = [
            op for op, why in after.undelegated_reasons.items() if why.startswith(KEPT_OUT)
        ]
        if self.flow.export or not (code := stock.partitioner_code(self.flow, operators)):
            return repair
        flow = replace(stock.with_partitioner_code(self._quantizing, code), executor=None)
        case = replace(self.case.for_experiments(), whole_model=False)
        other = yield from driver.result(case, flow, self.settings.for_experiments())
        return replace(
            repair, partitioner_code=code if other.pte_sha256 == after.pte_sha256 else ""
        )

    def _search(
        self, nodes: Sequence[Op], segments: bool, beside: Sequence[Op], by_kinds: bool = True
    ) -> Diagnosis[list[Op]]:
        settings = replace(self.settings, segments=segments)

        def suffice(more: list[Op]) -> Diagnosis[bool]:
            choice = Nodes(tuple(op.node.name for op in [*beside, *more]))
            result = yield from culprits.without(choice, self.case, self._quantizing, settings)
            return result.result.passed

        if (yield from suffice(list(nodes))):
            return (yield from search.fewest(nodes, suffice, settings.jobs))
        if not by_kinds:
            return []
        # The portable kernels may get another operator wrong, or lack it.
        kinds = list(dict.fromkeys(op.name for op in nodes))
        parts = [[op for op in nodes if op.name == kind] for kind in kinds]
        parts += [[op for op in nodes if op.name != kind] for kind in kinds if kinds[2:]]
        enough = yield from search.first(parts, suffice, settings.jobs)
        return (yield from search.fewest(enough or [], suffice, settings.jobs))


def _is_faster(one: Result, other: Result) -> bool:
    """Beyond the spread of either."""
    assert one.model and other.model
    ours, theirs = one.model, other.model
    return (ours.latency_high or ours.latency or math.inf) < (
        theirs.latency_low or theirs.latency or 0
    )


def _nodes(model: prepare.Model) -> list[Op]:
    """A name stands for that node in every method."""
    graphs = (method.program.graph_module for method in model.exported.values())
    return list({op.node.name: op for graph in graphs for op in operators(graph)}.values())


def _kept(op: Op) -> Kept:
    return Kept(op.node.name, origins.name(op.node), origins.place(op.node))
