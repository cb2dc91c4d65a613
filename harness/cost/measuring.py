"""Takes a model's program apart as it is made, and gives its result the figures and warnings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executorch.exir import ExecutorchProgramManager

from etconform.harness.cost import arithmetic, left_out, operations, planned_memory, weights
from etconform.harness.cost.anatomy import Anatomy, Operation, Part, Place, Step
from etconform.harness.cost.arithmetic import Sizes
from etconform.harness.cost.left_out import Refusals
from etconform.harness.costs import MOST_SHARES
from etconform.harness.faults import masking
from etconform.harness.graph import names
from etconform.harness.result import Result
from etconform.harness.stages import lower
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.stats import Figure, Share


@dataclass
class Measure:
    """It is shown the lowered graphs, and then the program."""

    facts: Result
    calls: Sequence[InputSet]
    refusals: Refusals
    delegates: bool
    is_quantized: bool
    anatomy: Anatomy | None = None
    _steps: dict[str, list[Step]] = field(default_factory=dict)

    def lowered(self, edge: Any) -> None:
        """Serializing renames the operators."""
        for name, graph in lower.graphs(edge).items():
            for node, step in operations.steps(graph, self._reached(name, graph)):
                self._steps.setdefault(name, []).append(step)
                if not step.backend and (why := masking.reason(node)):
                    self.refusals.said[operations.place(node)] = f"{masking.KEPT_OUT}: {why}"

    def serialized(self, program: Any, data_files: Sequence[Path]) -> None:
        facts, stats = self.facts, self.facts.model
        assert stats and facts.pte_bytes
        stats.data_bytes = sum(path.stat().st_size for path in data_files)
        plans = program.executorch_program.execution_plan
        stats.planned_memory_bytes = planned_memory.total(plans)
        if not isinstance(program, ExecutorchProgramManager):
            # It was made out of our sight.
            return
        size = facts.pte_bytes + stats.data_bytes
        self.anatomy = anatomy = Anatomy(size, stats.planned_memory_bytes)
        graphs = {name: program.exported_program(name) for name in sorted(program.methods)}
        for plan in (plan for plan in plans if plan.name in graphs):
            graph, known = graphs[plan.name], len(anatomy.memory)
            anatomy.steps[plan.name] = _numbered(plan, graph)
            planned_memory.add(anatomy, graph, plan.name, self._reached(plan.name, graph))
            if len(graphs) > 1:
                self._note_method(plan, anatomy.memory[known:])
        weights.add(anatomy, graphs, self.is_quantized)
        steps = [step for of_method in self._steps.values() for step in of_method]
        stats.costliest[Figure.BYTES] = _shares((p.place, p.size) for p in anatomy.weights)
        stats.costliest[Figure.PLANNED_MEMORY] = _shares((p.place, p.size) for p in anatomy.memory)
        stats.costliest[Figure.PARTITIONS] = _shares((place, 1) for place in _partings(steps))
        stats.arithmetic_inside, stats.arithmetic_outside = self._arithmetic(steps).values()
        self._note_left_out([one for step in steps for one in step.operations], anatomy)
        if facts.is_users:
            facts.warnings += [finding.text for finding in anatomy.findings if finding.is_gross]

    def _reached(self, method: str, graph: Any) -> Sizes:
        given = (c for c in self.calls if c.method == method and c.origin != Origin.EXPLORED)
        return arithmetic.reached(graph, [call.shapes() for call in given])

    def _note_method(self, plan: Any, tensors: Sequence[Part]) -> None:
        """A decoder's step may treble, and be lost in the sum beside its prefill."""
        stats, suffix = self.facts.model, "@" + re.sub(r"\W", "_", plan.name)
        assert stats
        stats.by_method[Figure.PLANNED_MEMORY + suffix] = planned_memory.total([plan])
        stats.costliest[Figure.PLANNED_MEMORY + suffix] = _shares(
            (t.place, t.size) for t in tensors
        )
        stats.by_method |= self._arithmetic(self._steps.get(plan.name, ()), suffix)

    def _arithmetic(self, steps: Sequence[Step], suffix: str = "") -> dict[str, int]:
        """Inside and outside. It notes who has most of each."""
        assert self.facts.model
        totals = {}
        for figure, side in ((Figure.ARITHMETIC_INSIDE, True), (Figure.ARITHMETIC_OUTSIDE, False)):
            found = [
                (o.place, o.arithmetic)
                for s in steps
                for o in s.operations
                if o.is_delegated == side
            ]
            self.facts.model.costliest[figure + suffix] = _shares(found)
            totals[figure + suffix] = sum(amount for _, amount in found)
        return totals

    def _note_left_out(self, every: Sequence[Operation], anatomy: Anatomy) -> None:
        facts, stats = self.facts, self.facts.model
        assert stats
        outside = [one for one in every if not one.is_delegated]
        by_name: dict[str, list[Operation]] = {}
        for one in sorted(outside, key=lambda one: -one.arithmetic):
            by_name.setdefault(one.name, []).append(one)
        stats.undelegated_arithmetic = {
            name: sum(one.arithmetic for one in alike) for name, alike in sorted(by_name.items())
        }
        # A user's own export may have no partitioner.
        was_asked = len(outside) < len(every) or self.refusals.said or self.refusals.known
        if not (self.delegates and was_asked and facts.is_users):
            return
        anatomy.reasons = left_out.reasons(every, self.refusals)
        anatomy.findings += left_out.gross(every, anatomy.reasons)
        for name, alike in by_name.items():
            # That of nodes which were kept out is there already.
            facts.undelegated_reasons.setdefault(name, anatomy.reasons[alike[0].place])
            facts.undelegated_places.pop(name, None)
            if places := list(dict.fromkeys(filter(None, (one.place.where for one in alike)))):
                facts.undelegated_places[name] = places[: lower.MOST_PLACES]


def _numbered(plan: Any, graph: Any) -> dict[int, Step]:
    """Emitting has put each instruction's number in the place of its node's debug handle."""
    of_nodes = {
        node.meta.get("debug_handle"): step
        for node, step in operations.steps(graph, {})
        if step.backend or names.schema(node.target)
    }
    return {number: of_nodes.get(number, bare) for number, bare in operations.steps_of_plan(plan)}


def _partings(steps: Sequence[Step]) -> Iterator[Place]:
    """Before each partition, the costliest operator that ran outside since the last."""
    between: list[Operation] = []
    for step in steps:
        if not step.backend:
            between += step.operations
        elif between:
            yield max(between, key=lambda one: one.arithmetic).place
            between = []


def _shares(amounts: Iterable[tuple[Place, int]]) -> list[Share]:
    totals, sources = Counter[str](), dict[str, str]()
    for place, amount in sorted(amounts, key=lambda pair: -pair[1]):
        operator = names.plain(place.operator.rpartition(" ")[2])
        name = f"{place.module}:{operator}" if place.module else operator
        # A baseline has it as one word.
        name = "_".join(name.replace("|", " ").split())
        totals[name] += amount
        sources.setdefault(name, place.source)
    largest = totals.most_common(MOST_SHARES)
    return [Share(name, amount, sources[name]) for name, amount in largest if amount]
