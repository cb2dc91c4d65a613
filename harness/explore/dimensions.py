"""The dynamic dimensions of an exported method: their ranges, and which sizes go together."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy
import torch

from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import Exported, by_tensor

# A value for each free dimension, by its symbol.
Point = Mapping[sympy.Symbol, int]


@dataclass(frozen=True)
class Dimension:
    """A free one, on which others may depend.

    Attributes:
        label: The first size of an input that depends on it, such as "x.shape[1]".
        size: That size, which may be a multiple of the symbol.
        high: None if it has no upper bound.
        is_declared: Whether its author gave its range, which export has then promised.
    """

    symbol: sympy.Symbol
    label: str
    size: sympy.Expr
    example: int
    low: int
    high: int | None
    is_declared: bool

    @property
    def planned(self) -> int:
        """ExecuTorch plans memory for the upper bound, or else for the example."""
        return self.example if self.high is None else self.high

    def shown(self, value: int) -> int:
        return int(self.size.xreplace({self.symbol: sympy.Integer(value)}))


class Dimensions:
    """`sizes` has an expression for each axis of each input. A number input has just one."""

    def __init__(self, method: Exported) -> None:
        self._method, nodes = method, method.input_nodes()
        values = [node.meta.get("val") for node in nodes]
        self._sizes = [list(_sizes_of(value)) for value in values]
        self.sizes = [[_expression(size) for size in sizes] for sizes in self._sizes]
        found: dict[sympy.Symbol, Dimension] = {}
        for place, (node, value) in enumerate(zip(nodes, values, strict=True)):
            for axis, size in enumerate(self.sizes[place]):
                if len(size.free_symbols) == 1 and size.free_symbols - found.keys():
                    label = f"{node.name}.shape[{axis}]" if torch.is_tensor(value) else node.name
                    dimension = self._dimension(place, axis, label)
                    found[dimension.symbol] = dimension
        self.free = list(found.values())

    @property
    def example(self) -> Point:
        return {dimension.symbol: dimension.example for dimension in self.free}

    def at(self, point: Point) -> list[list[int]]:
        """The sizes of each input."""
        return [[int(evaluated(size, point)) for size in sizes] for sizes in self.sizes]

    def of(self, call: InputSet) -> Point:
        """Where a call lies that the method takes."""
        given = [getattr(leaf, "shape", [leaf]) for leaf in call.leaves()]
        pairs = zip(self.sizes, given, strict=True)
        known = {size: n for sizes, shape in pairs for size, n in zip(sizes, shape, strict=False)}
        return {d.symbol: _solved(d.size, known[d.size]) for d in self.free}

    def admits(self, point: Point) -> bool:
        """Export assumes more of an automatic dimension than its range, such as that it is even."""
        declared = {d.symbol for d in self.free if d.is_declared}
        for guard in self._guards:
            # Tracing takes no size for 0 or 1, and export then promises them all the same.
            is_waived = guard.free_symbols <= declared and (
                isinstance(guard, sympy.Ne) or any(point[s] < 2 for s in guard.free_symbols)
            )
            if not is_waived and evaluated(guard, point) == sympy.false:
                return False
        return True

    def limit_to(self, shapes: Sequence[Sequence[int] | None]) -> None:
        """Gives a dimension with no bound that of a program, whose inputs are at most so large."""
        pairs = zip(self.sizes, shapes, strict=False)
        most = {s: n for sizes, shape in pairs for s, n in zip(sizes, shape or (), strict=False)}
        for at, dimension in enumerate(self.free):
            if dimension.high is None and dimension.size in most:
                high = _solved(dimension.size, most[dimension.size])
                self.free[at] = replace(dimension, high=high if high > dimension.example else None)

    def lost_in(self, other: "Dimensions") -> Iterator[str]:
        """Its sizes that another export of the same method does not take."""
        greatest = [one.at({d.symbol: d.planned for d in one.free}) for one in (self, other)]
        for dimension in self.free:
            for place, sizes in enumerate(self.sizes):
                for axis in (axis for axis, size in enumerate(sizes) if size == dimension.size):
                    if not other.sizes[place][axis].free_symbols:
                        yield f"a dynamic {dimension.label}"
                    elif greatest[1][place][axis] < greatest[0][place][axis]:
                        yield f"{dimension.label} at {greatest[0][place][axis]}"

    def why_unplanned(self, call: InputSet) -> str:
        """The reason that a program cannot take it, though export does, if there is one."""
        point = self.of(call)
        for dimension in self.free:
            if dimension.high is None and point[dimension.symbol] > dimension.example:
                return (
                    f"{dimension.label} has no upper bound, so ExecuTorch planned memory for the "
                    f"example's {dimension.shown(dimension.example)}, and refuses more. Declare a "
                    'max in dynamic_shapes, such as torch.export.Dim("n", max=512).'
                )
        return ""

    def _dimension(self, place: int, axis: int, label: str) -> Dimension:
        size, node = self.sizes[place][axis], self._sizes[place][axis].node
        [symbol] = size.free_symbols
        bounds = self._method.program.range_constraints.get(symbol)
        bounds = bounds or node.shape_env.bound_sympy(symbol)
        low, high = int(bounds.lower), int(bounds.upper) if bounds.upper.is_Integer else None
        # A multiple keeps the least that was declared, where its symbol starts at 2.
        if of_size := self._method.program.range_constraints.get(size):
            low = _solved(size, int(of_size.lower))
        least = getattr(self._declaration(place, axis), "min", None)
        is_declared = least is not None or low < 2
        # An automatic dimension's range starts at 2, and export takes 1 too.
        if low == 2 and size == symbol and (least or 0) < 2 and self._method.dynamic_shapes:
            low = 1
        given = self._method.example.leaves()[place]
        example = _solved(size, given.shape[axis] if torch.is_tensor(given) else given)
        return Dimension(symbol, label, size, example, max(low, 1), high, is_declared)

    def _declaration(self, place: int, axis: int) -> Any:
        method, leaf = self._method, self._method.example.leaves()[place]
        if not (method.dynamic_shapes and torch.is_tensor(leaf)):
            return None
        axes = by_tensor(method.dynamic_shapes, method.module, method.example)[leaf] or {}
        return axes.get(axis) if isinstance(axes, dict) else axes[axis]

    @functools.cached_property
    def _guards(self) -> list[Any]:
        sizes = (size for sizes in self._sizes for size in sizes if isinstance(size, torch.SymInt))
        if (size := next(sizes, None)) is None:
            return []
        environment = size.node.shape_env
        guards = (environment.replace(guard.expr) for guard in environment.guards)
        return [guard for guard in guards if guard.free_symbols <= self.example.keys()]


def evaluated(expression: Any, point: Point) -> Any:
    try:
        return expression.xreplace({symbol: sympy.Integer(n) for symbol, n in point.items()})
    except ZeroDivisionError:
        return sympy.false


def _sizes_of(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.SymInt):
        yield value
    elif torch.is_tensor(value):
        yield from value.shape


def _expression(size: Any) -> sympy.Expr:
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)


def _solved(size: sympy.Expr, value: int) -> int:
    """The size of an input is linear in its symbol."""
    [symbol] = size.free_symbols
    offset = int(evaluated(size, {symbol: 0}))
    return (value - offset) // (int(evaluated(size, {symbol: 1})) - offset)
