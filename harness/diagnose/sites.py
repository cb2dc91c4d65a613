"""The nodes of a graph at which known faults may show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from etconform.harness.faults.choices import matches
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op, operators

# In `meta["custom"]`, which what a node decomposes into inherits.
_PLACE = "etconform_site"


@dataclass(frozen=True)
class Site:
    """An operator, with the faults that match it, and those that match only its `parts`."""

    op: Op
    faults: Sequence[Fault]
    parts: list[Fault] = field(default_factory=list)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(fault.name for fault in (*self.faults, *self.parts))


def of(program: ExportedProgram, faults: Sequence[Fault], decomposes: bool = True) -> list[Site]:
    """One for each operator, whose node is given its place. Then any that decomposing adds."""
    sites = [Site(op, matched(op, faults)) for op in operators(program.graph_module)]
    for number, site in enumerate(sites):
        site.op.node.meta["custom"] = {**site.op.node.meta.get("custom", {}), _PLACE: number}
    for op in decomposed(program) if decomposes else ():
        if (origin := place(op.node)) is None:
            sites.append(Site(op, matched(op, faults)))
        else:
            whole = sites[origin]
            whole.parts.extend(f for f in matched(op, faults) if f.name not in whole.names)
    return sites


def matched(op: Op, faults: Sequence[Fault]) -> list[Fault]:
    return [fault for fault in faults if matches(fault, op)]


def place(node: Node) -> int | None:
    """Of the site that it is, or comes from."""
    number: int | None = node.meta.get("custom", {}).get(_PLACE)
    return number


def places_within(node: Node) -> Iterator[int | None]:
    """Its own, and those in the bodies of its control flow."""
    yield place(node)
    for source in node.all_input_nodes:
        body = source.op == "get_attr" and getattr(node.graph.owning_module, source.target, None)
        if isinstance(body, GraphModule):
            yield from (place(op.node) for op in operators(body))


def decomposed(program: ExportedProgram) -> list[Op]:
    try:
        return list(operators(program.run_decompositions().graph_module))
    except Exception:
        # That may be the very failure.
        return []
