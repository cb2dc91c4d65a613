"""A whole comparison, as the work of a flow's process."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from etconform.devtools_compare import judging, table
from etconform.devtools_compare.comparison import (
    BREAKS,
    FUSED,
    INHERITS,
    WRONG,
    Comparison,
    Request,
    Row,
)
from etconform.devtools_compare.flow_run import FlowRun
from etconform.devtools_compare.search import Cuts
from etconform.harness.diagnose import driver, failures
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.errors import UsageError, unknown
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.scheduling import host
from etconform.harness.sources import building, exploring
from etconform.harness.stages import export, layer_noise, operator_graph, quantize
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.stats import Segment
from etconform.harness.tracker import Tracker
from etconform.harness.workers.isolation import Send

_BEFORE_A_GRAPH = (Stage.BUILD, Stage.REFERENCE, Stage.EXPORT, Stage.QUANTIZE)


def compare(request: Request, flow: Flow, send: Send) -> None:
    """Sends lines of progress, then a `Comparison` or a `UsageError`."""
    host.start(flow, request.settings)
    settings = request.settings
    result = driver.drive(failures.result(request.named_case, flow, settings), settings)
    try:
        # One that missed its bound on quantizing has a graph, and ran right.
        no_graph = result.stage in _BEFORE_A_GRAPH and not result.figure
        if result.broken or result.result.skipped or no_graph:
            raise UsageError(f"nothing to compare: {result.result.name}: {result.error}")
        if flow.export and any(o.quantization_snr is not None for o in result.outputs):
            raise UsageError("cannot follow an export() that quantizes. Quantize in model()")
        if reason := request.reference.why_only_lowers():
            raise UsageError(f"{request.reference.name} is no reference here: {reason}")
        with tempfile.TemporaryDirectory() as folder:
            job = _Job(request, flow, result, send).run(request.keep or Path(folder))
            send(driver.drive(job, settings, lambda: send(None)))
    except UsageError as error:
        send(error)


class _Job:
    def __init__(
        self, request: Request, flow: Flow, result: Result, say: Callable[[str], None]
    ) -> None:
        self.request, self.result, self.say = request, result, say
        self.notes: list[str] = []
        built = building.built(request.named_case, flow, request.settings, Tracker.aside())
        self.built = exploring.for_experiments(built, flow)
        self.calls = _calls(self.built, result, request.method)
        name = self.calls[0].method
        fails = result.result.failed and result.stage != Stage.QUANTIZE
        self.failed = fails and (
            not result.failing_sets or self.calls[-1].name in result.failing_sets
        )
        if result.is_wrong_as_exported:
            self.notes.append("The exported graph already differs from the model, in eager.")
        if fails and not self.failed:
            self.notes.append(f"The failure is not in {name}.")
        self.method = export.export(self.built)[name]
        self.operators = operator_graph.tag(self.method)
        self.floats = Graph(self.method)
        if any("choose_qparams" in name for name in result.undelegated_ops):
            flow = replace(flow, dynamic_grid=None)
        self.ours, self.theirs = self._side(flow), self._side(request.reference)
        keys = self.ours.graph.visible()
        if not keys:
            raise UsageError("nothing to compare: the model has no operator")
        module = self.ours.graph.returning(keys, and_outputs=True)
        wanted = judging.expected(module, self.ours.calls, flow)
        self.wanted = self.ours.graph.by_operator(keys, wanted)
        self.wanted_outputs = wanted[len(wanted) - len(self.ours.graph.returned) :]

    def run(self, folder: Path) -> Diagnosis[Comparison]:
        ours, theirs = self.ours, self.theirs
        suffix = "_reference" if ours.flow.name == theirs.flow.name else ""
        tags = ours.flow.name, theirs.flow.name + suffix
        for tag, side in zip(tags, (ours, theirs), strict=True):
            self.say(f"Tracing {tag}.")
            yield from side.run_traced(folder / tag)
            if side is ours or not all(map(side.traced, side.graph.visible())):
                yield from side.run_exposed()
        if ours.trace.runner:
            self.notes.append(f"The ETDump of {tags[0]} is from the {ours.trace.runner} runtime.")
        shown = bool(ours.outputs and judging.fault(ours.outputs, self.wanted_outputs))
        rows = {
            o.key: table.of_operator(o, ours.seen(o.key), theirs.seen(o.key))
            for o in self.operators
        }
        table.add_partition_times(list(rows.values()), list(map(ours.seen, rows)))
        cuts = Cuts(ours.graph, ours.calls, self.result, ours.flow, self.request.settings, self.say)
        # Only its segments can show a fault that the budget of the outputs hides.
        hidden = all((stats.budget_used or 0.0) <= 1 for stats in self.result.outputs)
        segments = self.result.segments
        segment = (
            segments.wrong[0] if self.failed and hidden and segments and segments.wrong else None
        )
        first = None
        if self.failed and not segment:
            first = yield from cuts.first_failing(self._first_exposed_fault() if shown else None)
        values = {key: ours.exposed.get(key) or ours.traced(key) for key in rows}
        if self.failed and not shown:
            # Exposing the values hid the fault, so only those of the real program can show it.
            values |= {key: traced for key in rows if (traced := ours.traced(key))}
        if first:
            values[first] = cuts.tried[first].values
        for key, row in rows.items():
            if key not in ours.graph.values:
                table.add_note(row, "it has no tensor of its own in this graph")
                continue
            table.judge(row, values[key], self.wanted.get(key, ()))
            other = self._in_reference(key)
            reference = theirs.exposed.get(other) or theirs.traced(other)
            table.add_difference(row, values[key], reference, self.request.atol, self.request.rtol)
        wrong = self._give_causes(rows, always=bool(segment))
        culprit = (
            _in_segment(rows, wrong, segment) if segment else self._blame(rows, wrong, first, cuts)
        )
        if ours.flow.quantizes:
            self._rank(rows)
        strays = [
            table.of_event(e, of_reference=s is theirs)
            for s in (ours, theirs)
            for e in s.trace.unmatched
        ]
        return Comparison(self.result, tags, [*rows.values(), *strays], culprit, self.notes)

    def _side(self, flow: Flow) -> FlowRun:
        graph, name = self.floats, self.calls[0].method
        if flow.quantizes:
            flow.prepare()
            quantized = quantize.quantize(self.built, {name: self.method}, flow)[name]
            operator_graph.tag_like(quantized, self.operators)
            graph = Graph(quantized)
        calls = list(map(graph.method.in_layout, self.calls))
        return FlowRun(graph, calls, flow, self.request.settings, self.notes.append)

    def _first_exposed_fault(self) -> str | None:
        exposed = self.ours.exposed.items()
        return next(
            (key for key, values in exposed if judging.fault(values, self.wanted[key])), None
        )

    def _in_reference(self, key: str) -> str:
        if self.ours.flow.quantizes and not self.theirs.flow.quantizes:
            return layer_noise.stands_for(key, self.ours.graph, self.floats)
        return key

    def _give_causes(self, rows: dict[str, Row], always: bool) -> set[str]:
        """Gives the operators that are wrong on the inputs which they really got."""
        ours, wrong = self.ours, set[str]()
        if ours.exposed and (always or any(row.diverges for row in rows.values())):
            wrong = judging.wrong_on_their_inputs(ours.graph, ours.exposed, ours.calls, ours.flow)
        for key, row in rows.items():
            if row.diverges:
                row.cause = WRONG if key in wrong else INHERITS
        return wrong

    def _blame(
        self, rows: dict[str, Row], wrong: set[str], first: str | None, cuts: Cuts
    ) -> Row | None:
        ours = self.ours
        if not first:
            if self.failed:
                self.notes.append("No cut of the graph fails as the whole model does.")
            return None
        self.notes.append(f"Cut after {first}: {cuts.tried[first].detail}")
        rows[first].diverges = True
        if self.result.result != Outcome.OUTPUT_MISMATCH_FAIL:
            rows[first].cause = BREAKS
        elif first in wrong:
            rows[first].cause = WRONG
        elif ours.exposed and not judging.fault(ours.exposed[first], self.wanted[first]):
            rows[first].cause = FUSED
        elif earlier := [key for key in rows if key in wrong & ours.graph.leading_to(first)]:
            # Its error was within the budget of all that came before, and grew.
            first = earlier[0]
            rows[first].diverges, rows[first].cause = True, WRONG
        else:
            rows[first].cause = BREAKS
        return rows[first]

    def _rank(self, rows: dict[str, Row]) -> None:
        snrs = layer_noise.snrs(self.ours.graph, self.wanted, self.floats, self.ours.calls)
        for key, rank in layer_noise.ranks(self.ours.graph, snrs).items():
            rows[key].quantization_sqnr, rows[key].quantization_rank = snrs[key], rank


def _in_segment(rows: dict[str, Row], wrong: set[str], segment: Segment) -> Row | None:
    """Its operator that is wrong by itself, or else its last."""
    inside = [
        key
        for key, row in rows.items()
        if row.source in ("", *segment.sources) and row.module in ("", *segment.modules)
    ]
    inside = [key for key in inside if rows[key].operator in segment.operators] or inside
    if not (key := next(filter(wrong.__contains__, inside), inside[-1] if inside else None)):
        return None
    rows[key].diverges, rows[key].cause = True, FUSED if segment.only_fused else WRONG
    return rows[key]


def _calls(built: BuiltCase, result: Result, method: str | None) -> list[InputSet]:
    """One method's calls, up to the first that failed. If none did, its first."""
    ran = [call for call in built.input_sets if call.name in result.all_sets]
    if method and method not in built.examples:
        raise unknown("method", method, built.examples)
    failing = [c for c in ran if c.name in result.failing_sets and method in (None, c.method)]
    method = failing[0].method if failing else method or built.main_method
    of_method = [call for call in ran if call.method == method]
    return of_method[
        : [call.name for call in of_method].index(failing[0].name) + 1 if failing else 1
    ]
