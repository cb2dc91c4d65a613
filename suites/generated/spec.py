"""A spec declares an operator's valid arguments. A sample is one draw from it.

    Spec("amax.default", ALL, self=tensor(), dim=Draw.axes, keepdim=Draw.flag)

Arguments have the schema's names, and are drawn in the order given. Each is a constant, or a rule:
a function of the `Draw`, from which it reads the arguments before it. A name that starts with an
underscore is only there for later rules to read.
"""

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils import _pytree as pytree

from etconform.harness.authoring.tensors import ANY, TensorSpec, Values
from etconform.suites.generated.draw import Draw

Rule = Callable[[Draw], Any]

WIDE_FLOATS = (torch.float32, torch.float64)
FLOATS = (*WIDE_FLOATS, torch.float16, torch.bfloat16)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, torch.bool)

_RUNTIME_INPUTS = ("self", "tensor", "other")
_CONVOLUTIONS = {
    False: ("stride", "padding", "dilation", "groups"),
    True: ("stride", "padding", "output_padding", "groups", "dilation"),
}


class Spec:
    """`name` is an ATen overload, and `dtypes` are all that eager takes for it."""

    def __init__(self, name: str, dtypes: Sequence[torch.dtype], /, **arguments: Any) -> None:
        self.name, self.dtypes, self.arguments = name, dtypes, arguments

    def draw(self, draw: Draw, first: TensorSpec | None = None) -> "Call":
        """`first` takes the place of the first tensor."""
        for name, rule in self.arguments.items():
            value = rule(draw) if callable(rule) else rule
            if first and isinstance(value, TensorSpec):
                # Not every kernel checks this.
                if len(first.shape) not in (*draw.allowed_ranks, len(value.shape)):
                    raise ValueError(f"{self.name} does not take rank {len(first.shape)}")
                value, first = replace(first, values=value.values), None
            draw.drawn[name] = value
        formals = [formal.name for formal in overload(self.name)._schema.arguments]
        if unknown := {name for name in self.arguments if name[0] != "_"} - set(formals):
            raise ValueError(f"{self.name} has no argument {', '.join(sorted(unknown))}")
        return Call(self.name, {name: draw.drawn[name] for name in formals if name in draw.drawn})


@dataclass(frozen=True)
class Call:
    """An operator with its arguments. It is called with a tensor for each of `operands`."""

    name: str
    arguments: Mapping[str, Any]

    def operands(self) -> list[TensorSpec]:
        """Leading tensors with certain names are inputs, or else the first is."""
        tensors = {name: specs for name, v in self.arguments.items() if (specs := _specs(v))}
        leading = list(itertools.takewhile(_RUNTIME_INPUTS.__contains__, tensors))
        inputs = leading or list(tensors)[:1]
        return [
            replace(spec, is_weight=name not in inputs)
            for name, specs in tensors.items()
            for spec in specs
        ]

    def __call__(self, *tensors: torch.Tensor) -> Any:
        name, positional, named = self.bound(*tensors)
        return overload(name)(*positional, **named)

    def bound(self, *operands: Any) -> tuple[str, list[Any], dict[str, Any]]:
        """The overload to call with these, and its positional and keyword arguments."""
        given = iter(operands)
        values = pytree.tree_map_only(TensorSpec, lambda _: next(given), dict(self.arguments))
        if self.name == "convolution.default":
            return _as_in_models(len(self.arguments["weight"].shape) - 2, **values)
        positional = []
        for formal in overload(self.name)._schema.arguments:
            if formal.kwarg_only or formal.name not in values:
                break
            positional.append(values.pop(formal.name))
        return self.name, positional, values


def overload(name: str) -> Any:
    return operator.attrgetter(name)(torch.ops.aten)


def tensor(*ranks: int, values: Values = ANY, **limits: int) -> Rule:
    """A tensor of the sample's dtype. The arguments are those of `Draw.shape`."""
    return lambda d: d.tensor(d.shape(*ranks, **limits), values)


def broadcast(values: Values = ANY) -> Rule:
    """A tensor that broadcasts with the first."""
    return lambda d: d.tensor(d.broadcasting(d.x.shape), values)


def one_of(*options: Any) -> Rule:
    return lambda d: d.one_of(*options)


def exact_scalar(d: Draw) -> Any:
    return d.scalar(exact=True)


def _specs(value: Any) -> list[TensorSpec]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, TensorSpec)]


def _as_in_models(
    dims: int, transposed: bool, **values: Any
) -> tuple[str, list[Any], dict[str, Any]]:
    """Partitioners and quantizers look for the forms of a convolution that models use."""
    form = "input" if transposed and dims > 1 else "default"
    name = f"conv{'_transpose' if transposed else ''}{dims}d.{form}"
    return (
        name,
        [values[key] for key in ("input", "weight", "bias", *_CONVOLUTIONS[transposed])],
        {},
    )
