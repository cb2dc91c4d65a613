"""A model as plain data, which the fuzzer mutates and a corpus stores."""

import functools
import hashlib
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec
import torch
from msgspec import Meta, Struct

from etconform.harness.patches.private import OpOverload, pytree, schema_of

# A model is written out as Python, so a stored one may have no text but these.
Name = Annotated[str, Meta(pattern=r"\A[a-z][0-9]{1,6}\Z")]
Word = Annotated[str, Meta(pattern=r"\A\w{1,40}\Z")]
Operator = Annotated[str, Meta(pattern=r"\A(getitem|\w+\.\w+)\Z")]

GETITEM = "getitem"
FORWARD = "forward"
MOST_ELEMENTS = 2**24
# A dynamic axis runs from the least size that export leaves dynamic to this far past its example.
_LEAST, _HEADROOM = 2, 3
_SEEDS_PER_CALL = 1_000_003


# The linters have no msgspec, and so do not know its keywords.
class Data(Struct, frozen=True, forbid_unknown_fields=True):  # type: ignore[call-arg]
    pass


class Ref(Data, tag="ref"):  # type: ignore[call-arg]
    """A tensor of the model, or the result of a step."""

    name: Name


class Constant(Data, tag="constant"):  # type: ignore[call-arg]
    """A dtype, a layout or a memory format, by its name in `torch`."""

    name: Word

    def __post_init__(self) -> None:
        if not isinstance(vars(torch).get(self.name), CONSTANTS):
            raise ValueError(f"torch.{self.name} is no dtype, layout or memory format")


CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)
Leaf = Ref | Constant | bool | int | float | Word | None
Argument = Leaf | list[Leaf]


class Tensor(Data):
    """Two that are alike but for their names have equal values.

    Attributes:
        scale: Of normal values, unless they lie within `bounds` or are given as `values`.
        dynamic: The axis of an input that varies between calls.
    """

    role: Literal["input", "weight", "state"]
    shape: tuple[Annotated[int, Meta(ge=0)], ...]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    dtype: Word = "float32"
    scale: float = 1.0
    bounds: tuple[float, float] | None = None
    values: tuple[int, ...] | None = None
    channels_last: bool = False
    dynamic: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if not isinstance(vars(torch).get(self.dtype), torch.dtype):
            raise ValueError(f"torch.{self.dtype} is no dtype")
        if math.prod(self.shape) > MOST_ELEMENTS or (self.dynamic or 0) >= max(1, len(self.shape)):
            raise ValueError(f"the shape {self.shape} is too large, or lacks its dynamic axis")

    @property
    def sizes(self) -> tuple[int, int]:
        """The range of its dynamic axis."""
        return _LEAST, self.shape[self.dynamic or 0] + _HEADROOM

    def arguments(self, turn: int = 0) -> dict[str, Any]:
        """For `draw`. An input has other values at each turn, and may have another size."""
        shape = list(self.shape)
        if self.dynamic is not None:
            shape[self.dynamic] = (shape[self.dynamic], *reversed(self.sizes))[turn]
        given = {"seed": self.seed + turn * _SEEDS_PER_CALL, "shape": shape}
        for name, usual in _USUAL.items():
            value = getattr(torch, self.dtype) if name == "dtype" else getattr(self, name)
            given |= {name: value} if value != usual else {}
        return given


def draw(
    seed: int,
    shape: list[int],
    scale: float = 1.0,
    bounds: tuple[float, float] | None = None,
    values: tuple[int, ...] | None = None,
    dtype: torch.dtype = torch.float32,
    channels_last: bool = False,
) -> torch.Tensor:
    generator = torch.Generator().manual_seed(seed)
    if values is not None:
        drawn = torch.tensor(values).reshape(shape)
    elif bounds is None:
        drawn = scale * torch.randn(shape, generator=generator)
    elif dtype.is_floating_point:
        drawn = torch.empty(shape).uniform_(*bounds, generator=generator)
    else:
        drawn = torch.randint(int(bounds[0]), int(bounds[1]) + 1, shape, generator=generator)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    return drawn.to(dtype).clone(memory_format=layout)


_USUAL = {
    "scale": 1.0,
    "bounds": None,
    "values": None,
    "dtype": torch.float32,
    "channels_last": False,
}


class Step(Data):
    """`operator` is an ATen overload, such as `add.Tensor`."""

    name: Name
    operator: Operator
    args: list[Argument]
    kwargs: dict[Word, Argument] = {}

    def __post_init__(self) -> None:
        function(self.operator)

    @property
    def reads(self) -> list[str]:
        leaves = pytree.tree_leaves((self.args, self.kwargs))
        return [leaf.name for leaf in leaves if isinstance(leaf, Ref)]

    def reading(self, old: str, new: str) -> "Step":
        args, kwargs = pytree.tree_map_only(
            Ref, lambda ref: Ref(new) if ref.name == old else ref, (self.args, self.kwargs)
        )
        return Step(self.name, self.operator, args, kwargs)

    def perform(self, values: dict[str, Any]) -> Any:
        def meant(leaf: Ref | Constant) -> Any:
            return values[leaf.name] if isinstance(leaf, Ref) else getattr(torch, leaf.name)

        args, kwargs = pytree.tree_map_only((Ref, Constant), meant, (self.args, self.kwargs))
        return function(self.operator)(*args, **kwargs)


class Method(Data):
    """It has the steps that these need. `writes` are steps that change the model's state."""

    returns: tuple[Name, ...]
    writes: tuple[Name, ...] = ()


class Model(Data):
    """Its methods draw on one list of steps. They are called in order, a few times over."""

    tensors: dict[Name, Tensor]
    steps: tuple[Step, ...]
    methods: Annotated[tuple[Method, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        known = set(self.tensors)
        for step in self.steps:
            if step.name in known or not known.issuperset(step.reads):
                raise ValueError(f"{step.name} is defined twice, or reads what is not yet defined")
            known.add(step.name)
        for method in self.methods:
            if not (ends := {*method.returns, *method.writes}) or not ends <= known:
                raise ValueError("a method gives nothing, or what is not defined")

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:12]

    @property
    def named_methods(self) -> dict[str, Method]:
        *others, last = self.methods
        return {f"method{at}": method for at, method in enumerate(others)} | {FORWARD: last}

    @property
    def turns(self) -> range:
        return range(3 if any(t.dynamic is not None for t in self.tensors.values()) else 2)

    def needs(self, names: Sequence[str]) -> set[str]:
        needed = set(names)
        for step in reversed(self.steps):
            needed.update(step.reads if step.name in needed else ())
        return needed

    def parts(self, method: Method) -> tuple[list[str], list[Step]]:
        """Its inputs and its steps."""
        needed = self.needs([*method.returns, *method.writes])
        inputs = [n for n, tensor in self.tensors.items() if n in needed and tensor.role == "input"]
        return inputs, [step for step in self.steps if step.name in needed]

    def run(self) -> Iterator[dict[str, Any]]:
        """In eager. Gives all the values of each call."""
        stored = {n: draw(**t.arguments()) for n, t in self.tensors.items() if t.role != "input"}
        for turn in self.turns:
            for method in self.methods:
                inputs, steps = self.parts(method)
                values = stored | {n: draw(**self.tensors[n].arguments(turn)) for n in inputs}
                for step in steps:
                    values[step.name] = step.perform(values)
                yield values


def assembled(
    tensors: dict[str, Tensor], steps: Sequence[Step], methods: Sequence[Method]
) -> Model:
    """With its steps in an order that works, and nothing that no method needs."""
    waiting, known, ordered = list(steps), set(tensors), []
    while waiting:
        if not (step := next((s for s in waiting if known.issuperset(s.reads)), None)):
            raise ValueError("a step reads its own result, or what is not defined")
        waiting.remove(step)
        known.add(step.name)
        ordered.append(step)
    kept = tuple(method for method in methods if method.returns or method.writes)
    if not any(method.returns for method in kept):
        raise ValueError("no method returns anything")
    ends = [name for method in kept for name in (*method.returns, *method.writes)]
    needed = Model(tensors, tuple(ordered), kept).needs(ends)
    tensors = {name: tensor for name, tensor in tensors.items() if name in needed}
    return Model(tensors, tuple(step for step in ordered if step.name in needed), kept)


def argument(value: Any) -> Any:
    """An operator's argument as data. One that cannot be stored raises ValueError."""
    if isinstance(value, list | tuple) and not any(isinstance(v, list | tuple) for v in value):
        return list(map(argument, value))
    if isinstance(value, CONSTANTS):
        return Constant(str(value).removeprefix("torch."))
    is_plain = value is None or isinstance(value, Ref | int | str)
    if is_plain or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError(f"{value!r} cannot be stored")


@functools.cache
def function(name: str) -> Any:
    """Only one from tensors to tensors: ATen has others that read and write files."""
    if name == GETITEM:
        return operator.getitem
    packet, _, overload = name.partition(".")
    found = getattr(getattr(torch.ops.aten, packet, None), overload, None)
    if isinstance(found, OpOverload):
        schema = schema_of(found)
        takes = [a for a in schema.arguments if "Tensor" in str(a.type) and not a.is_out]
        if takes and schema.returns and all("Tensor" in str(r.type) for r in schema.returns):
            return found
    raise ValueError(f"{name} is no ATen operator from tensors to tensors")
