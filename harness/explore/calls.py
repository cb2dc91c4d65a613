"""Makes up the calls that follow the given ones, on the same loaded program."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch

from etconform.harness.explore import roles, telling
from etconform.harness.explore.cost import Cost
from etconform.harness.explore.dimensions import Dimensions, Point
from etconform.harness.explore.probe import Probe
from etconform.harness.explore.sizes import Sizes
from etconform.harness.explore.values import Input, Request, Style
from etconform.harness.graph.op import Op
from etconform.harness.stages import reference
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet, Origin
from etconform.harness.stages.export import Exported

# Calls that are not needed may take so many seconds, or this share of lowering's time.
_SECONDS, _SHARE = 0.5, 0.15
_FRESH = 3
# Calls in a row, of a method that writes state.
_FEWEST, _USUAL, _MOST = 3, 16, 40

# For each method of a finished program, the greatest shape of each input.
Bounds = Mapping[str, Sequence[Sequence[int] | None]]


@dataclass
class Method:
    """One that cannot be exported has only its example and its inputs."""

    name: str
    example: InputSet
    inputs: dict[int, Input]
    graph: Exported | None = None
    dimensions: Dimensions | None = None
    cost: Cost | None = None
    sizes: Sizes | None = None
    cache_length: int | None = None


class Explorer:
    """
    Attributes:
        calls: Those that eager took.
        dropped: How many it rejected, in every style.
        is_blank: Whether the given calls show nothing.
        seconds: About how long the budgets of its calls would take.
    """

    def __init__(
        self,
        built: BuiltCase,
        graphs: Mapping[str, Exported],
        own: Mapping[str, Exported],
        quantized: bool,
        bounds: Bounds,
    ) -> None:
        """`graphs` are those that are lowered. The model's `own` say what its inputs are for."""
        assert built.explore_seed is not None
        self._built, self._own, self._quantized = built, own, quantized
        self._generator = torch.Generator().manual_seed(built.explore_seed)
        self.probe, self.calls, self.dropped = Probe(built), list[InputSet](), 0
        self.is_blank = not telling.show_something(built.input_sets, self.probe.answers)
        self.methods = [self._method(n, graphs.get(n), bounds.get(n, ())) for n in built.examples]
        self._position = max(map(self._end_of, built.input_sets))
        costs = [method.cost.of_lowering for method in self.methods if method.cost]
        self.seconds = 0.0
        self._allowance = max(_SECONDS, _SHARE * sum(costs))

    def explore(self) -> None:
        for method in self.methods:
            if method.name in self.probe.written and self._needs_a_row(method):
                self._in_a_row(method)
        for method in self.methods:
            self._at_other_sizes(method)
            self._with_fresh_values(method)
        # Last, since a program that refuses a call loses its state.
        for method in self.methods:
            for point in method.sizes.unbounded() if method.sizes else ():
                if self._add(method, point):
                    break

    def _needs_a_row(self, method: Method) -> bool:
        """An encoder that only fills its decoder's memory gains nothing from it, and is costly."""
        return self._can_afford(method) or not (method.graph and _only_overwrites(method.graph))

    def _in_a_row(self, method: Method) -> None:
        """A value may take a call to pass through each buffer, or each place in a ring."""
        written = self.probe.written[method.name]
        # A quantizer would stretch its ranges over a state that grows.
        longest = 0 if self._quantized else max(n for t in written for n in (_USUAL, *t.shape))
        for number in range(min(max(len(written), longest) + _FEWEST, _MOST)):
            if not ((number < _FEWEST or self._can_afford(method)) and self._add(method)):
                break
        for other in self.methods:
            if other is not method:
                self._add(other)
        if self.methods[1:]:
            self._add(method)

    def _at_other_sizes(self, method: Method) -> None:
        if not (method.sizes and method.dimensions):
            return
        seen, needed = [method.dimensions.example], method.sizes.needed()
        for number, point in enumerate([*needed, *method.sizes.further()]):
            if point not in seen and (number < len(needed) or self._can_afford(method, point)):
                seen.append(point)
                self._add(method, point)

    def _with_fresh_values(self, method: Method) -> None:
        for _ in range(_FRESH if method.inputs else 1):
            made = [call for call in self.calls if call.method == method.name]
            is_needed = not made or not self._shows_something()
            if not ((is_needed or self._can_afford(method)) and self._add(method)):
                return

    def _shows_something(self) -> bool:
        return not self.is_blank or telling.show_something(self.calls, self.probe.answers)

    def _can_afford(self, method: Method, point: Point | None = None) -> bool:
        return self._seconds_of(method, point) <= self._allowance

    def _seconds_of(self, method: Method, point: Point | None) -> float:
        if not (method.cost and method.dimensions):
            return self._allowance + 1
        return method.cost.at(point or method.dimensions.example)

    def _add(self, method: Method, point: Point | None = None) -> bool:
        self._allowance -= (seconds := self._seconds_of(method, point))
        self.seconds += seconds
        for style in list(Style)[0 if self.is_blank else 1 :]:
            call = self._drawn(method, point, style)
            if self._is_declared(method, call) and self.probe.takes(call):
                self.calls.append(call)
                self._position = self._end_of(call) or self._position
                return True
        self.dropped += 1
        return False

    def _is_declared(self, method: Method, call: InputSet) -> bool:
        if not method.graph:
            return True
        given = max(map(self._end_of, self._built.input_sets))
        room = None if method.cache_length is None else method.cache_length or given
        is_inside = room is None or self._end_of(call) <= room
        return is_inside and not (
            method.graph.why_refuses(call) or _breaks_a_check(method.graph, call)
        )

    def _drawn(self, method: Method, point: Point | None, style: Style) -> InputSet:
        leaves, dimensions = method.example.leaves(), method.dimensions
        shapes, resized = [list(getattr(leaf, "shape", ())) for leaf in leaves], {}
        if point and dimensions:
            shapes = dimensions.at(point)
            resized = {d.shown(d.example): d.shown(point[d.symbol]) for d in dimensions.free}
        position = self._position if self.probe.written else None
        keeps_range = self._quantized and not self.is_blank
        request = Request(style, self._generator, position, resized, keeps_range)
        drawn = {place: shape[0] for place, shape in enumerate(shapes) if shape}
        drawn |= {place: one.draw(shapes[place], request) for place, one in method.inputs.items()}
        name = self._name(method, point)
        return replace(method.example.with_leaves(drawn), name=name, origin=Origin.EXPLORED)

    def _name(self, method: Method, point: Point | None) -> str:
        prefix = "" if method.name == FORWARD else f"{method.name} "
        names: Iterable[str] = (f"{prefix}fresh[{number}]" for number in itertools.count())
        if point and method.dimensions:
            sizes = "x".join(str(d.shown(point[d.symbol])) for d in method.dimensions.free)
            names = itertools.chain([f"{prefix}size[{sizes}]"], names)
        return next(name for name in names if name not in self.probe.answers)

    def _end_of(self, call: InputSet) -> int:
        """The position that follows it, or 0 if it has none."""
        method = next(method for method in self.methods if method.name == call.method)
        leaves, ends = call.leaves(), [0]
        for place in (place for place, one in method.inputs.items() if one.is_position):
            length = 1
            if leaves[place].numel() == 1 and method.dimensions:
                # It is where the call starts.
                point = method.dimensions.of(call)
                length = max((d.shown(point[d.symbol]) for d in method.dimensions.free), default=1)
            ends.append(int(leaves[place].max()) + length)
        return max(ends)

    def _method(
        self, name: str, graph: Exported | None, bounds: Sequence[Sequence[int] | None]
    ) -> Method:
        built = self._built
        example = replace(built.examples[name], carried=(), structure=None)
        others = (*(built.calibration or ()), *built.input_sets)
        seen = [call.leaves() for call in (example, *others) if call.method == name]
        own = self._own.get(name, graph)
        nodes = own.input_nodes() if own else []
        inputs = {
            place: Input(
                [leaves[place] for leaves in seen],
                roles.role_of(nodes[place]) if nodes else roles.Role(),
                bool(self.probe.written),
            )
            for place, leaf in enumerate(seen[0])
            if torch.is_tensor(leaf)
        }
        if not graph:
            return Method(name, example, inputs)
        dimensions, cost = Dimensions(graph), Cost(graph)
        dimensions.limit_to(bounds)
        sizes = Sizes(dimensions, cost) if dimensions.free else None
        room = roles.cache_length(list(graph.program.graph.nodes))
        return Method(name, example, inputs, graph, dimensions, cost, sizes, room)


def _only_overwrites(graph: Exported) -> bool:
    """Whether it reads nothing that it writes."""
    ops = [Op(node) for node in graph.program.graph.nodes]
    writes = [(op, op.written.node) for op in ops if op.written]
    return bool(writes) and all(
        op.is_a("copy")
        and list(target.users) == [op.node]
        and not op.node.users
        and target.op == "placeholder"
        for op, target in writes
    )


def _breaks_a_check(graph: Exported, call: InputSet) -> bool:
    """Of those that export adds for a number that is read from a tensor. Eager has none."""
    if not any(Op(node).is_a("assert_scalar") for node in graph.program.graph.nodes):
        return False
    module = graph.graph_module()
    try:
        with reference.restoring(module.buffers()):
            reference.answer({call.method: module}, graph.in_layout(call))
    except Exception as error:
        return "Runtime assertion failed" in str(error)
    return False
