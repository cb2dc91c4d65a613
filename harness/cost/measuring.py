"""Takes a model's program apart as it is made, and gives its result the figures and warnings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executorch.exir import ExecutorchProgramManager

from etconform.harness.cost import left_out, operations, planned_memory, weights
from etconform.harness.cost.anatomy import Anatomy, Operation, Place, Step
from etconform.harness.cost.left_out import Refusals
from etconform.harness.faults import masking
from etconform.harness.graph import names
from etconform.harness.result import Result
from etconform.harness.stages import lower
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.stats import Figure, Share

# An operator that has grown by a tenth of the whole is among so many.
_MOST_SHARES = 12


@dataclass
class Measure:
    """It is shown the lowered graphs, and then the program."""

    facts: Result
    calls: Sequence[InputSet]
    refusals: Refusals
    delegates: bool
    is_quantized: bool
    anatomy: Anatomy | None = None
    _steps: list[Step] = field(default_factory=list)

    def lowered(self, edge: Any) -> None:
        """Serializing renames the operators."""
        for graph in lower.graphs(edge).values():
            for node, step in operations.steps(graph):
                self._steps.append(step)
                if not step.backend and (why := masking.reason(node)):
                    self.refusals.said[operations.place(node)] = f"{masking.KEPT_OUT}: {why}"

    def serialized(self, program: Any, data_files: Sequence[Path]) -> None:
        facts, stats = self.facts, self.facts.model
        assert stats and facts.pte_bytes
        stats.data_bytes = sum(path.stat().st_size for path in data_files)
        stats.planned_memory_bytes = planned_memory.total(program.executorch_program.execution_plan)
        if not isinstance(program, ExecutorchProgramManager):
            # It was made out of our sight.
            return
        self.anatomy = anatomy = Anatomy(
            facts.pte_bytes + stats.data_bytes, stats.planned_memory_bytes
        )
        graphs = {name: program.exported_program(name) for name in sorted(program.methods)}
        given = [call for call in self.calls if call.origin != Origin.EXPLORED]
        for name, graph in graphs.items():
            # Emitting has put each instruction's number in the place of its debug handle.
            anatomy.steps[name] = {
                node.meta.get("debug_handle", -1): step
                for node, step in operations.steps(graph)
                if step.backend or names.schema(node.target)
            }
            shapes = [call.shapes() for call in given if call.method == name]
            planned_memory.add(anatomy, graph, name, shapes)
        weights.add(anatomy, graphs, self.is_quantized)
        self._note_arithmetic(anatomy)
        stats.costliest[Figure.BYTES] = _shares((p.place, p.size) for p in anatomy.weights)
        stats.costliest[Figure.PLANNED_MEMORY] = _shares((p.place, p.size) for p in anatomy.memory)
        stats.costliest[Figure.PARTITIONS] = _shares((p, 1) for p in _partings(self._steps))
        if facts.is_users:
            facts.warnings += [finding.text for finding in anatomy.findings if finding.is_gross]

    def _note_arithmetic(self, anatomy: Anatomy) -> None:
        facts, stats = self.facts, self.facts.model
        assert stats
        every = [one for step in self._steps for one in step.operations]
        inside, outside = ([o for o in every if o.is_delegated == side] for side in (True, False))
        stats.arithmetic_inside, stats.arithmetic_outside = (
            sum(one.arithmetic for one in side) for side in (inside, outside)
        )
        for figure, side in (
            (Figure.ARITHMETIC_INSIDE, inside),
            (Figure.ARITHMETIC_OUTSIDE, outside),
        ):
            stats.costliest[figure] = _shares((one.place, one.arithmetic) for one in side)
        by_name: dict[str, list[Operation]] = {}
        for one in sorted(outside, key=lambda one: -one.arithmetic):
            by_name.setdefault(one.name, []).append(one)
        stats.undelegated_arithmetic = {
            name: sum(one.arithmetic for one in alike) for name, alike in sorted(by_name.items())
        }
        # A user's own export may have no partitioner.
        was_asked = inside or self.refusals.said or self.refusals.known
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
    largest = totals.most_common(_MOST_SHARES)
    return [Share(name, amount, sources[name]) for name, amount in largest if amount]
