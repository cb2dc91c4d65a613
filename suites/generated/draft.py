"""A model that is being changed. Eager, on example values, says which steps fit."""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from msgspec.structs import replace

from etconform.harness.authoring.tensors import TensorSpec
from etconform.harness.fuzzer import model
from etconform.harness.fuzzer.model import Method, Model, Ref, Step, Tensor
from etconform.harness.limits import Limits
from etconform.suites.generated.draw import Draw

_Option = TypeVar("_Option")

_LARGEST_VALUE = 1e4
_MOST_STEPS = 24
# Quantizers must reconcile these, and caches must tell them apart.
_SCALES = (1.0, 1.0, 0.05, 0.3, 4.0, 20.0)


class Draft:
    """Anything here may raise where a change does not fit. The draft is then thrown away."""

    def __init__(self, start: Model | None, chooser: random.Random, limits: Limits) -> None:
        self.random, self.limits = chooser, limits
        self.tensors = dict(start.tensors) if start else {}
        self.steps = list(start.steps) if start else []
        self.methods = list(start.methods) if start else []
        self.examples: dict[str, Any] = {}
        for call in itertools.islice(start.run(), len(start.methods)) if start else ():
            self.examples |= call

    def finished(self) -> Model:
        made = model.assembled(self.tensors, self.steps, self.methods)
        if not 0 < len(made.steps) <= _MOST_STEPS:
            raise ValueError("it has no steps, or too many")
        for call in made.run():
            results = [call[step.name] for step in made.steps if step.name in call]
            if not all(map(self._is_tame, filter(torch.is_tensor, results))):
                raise ValueError("a result is empty, too large, or has huge values")
        return made

    def call(self, operator: str, *args: Any, **kwargs: Any) -> Ref:
        """An operator with no overload stands for its default one."""
        if "." not in operator and operator != model.GETITEM:
            operator += ".default"
        named = {key: model.argument(value) for key, value in kwargs.items()}
        step = Step(self._name("v"), operator, list(map(model.argument, args)), named)
        self.examples[step.name] = step.perform(self.examples)
        self.steps.append(step)
        return Ref(step.name)

    def declare(self, tensor: Tensor) -> Ref:
        name = self._name({"input": "x", "weight": "w", "state": "s"}[tensor.role])
        self.tensors[name], self.examples[name] = tensor, model.draw(**tensor.arguments())
        return Ref(name)

    def tensor(self, role: Any, shape: Sequence[int], like: Ref | None = None, **more: Any) -> Ref:
        """With the dtype of `like`."""
        if like:
            more.setdefault("dtype", str(self[like].dtype).removeprefix("torch."))
        return self.declare(Tensor(role, tuple(shape), self.seed(), **more))

    def input_like(self, value: Ref) -> Ref:
        """Of another scale, as often as not."""
        return self.tensor("input", self.shape(value), value, scale=self.scale())

    def weight(self, shape: Sequence[int], like: Ref) -> Ref:
        """Scaled as a trained layer's is, so that values neither vanish nor explode."""
        return self.tensor("weight", shape, like, scale=round(math.prod(shape[1:]) ** -0.5, 3))

    def of_spec(self, spec: TensorSpec, like: Ref) -> Ref:
        role, values = "weight" if spec.is_weight or self.chance(0.4) else "input", spec.values
        shape: Any = spec.shape
        bounds = values.bounds or ((0.25, 2.0) if values.positive or values.nonzero else None)
        if spec.dtype.is_floating_point:
            return self.tensor(role, shape, like, bounds=bounds and tuple(map(float, bounds)))
        dtype = str(spec.dtype).removeprefix("torch.")
        low, high = values.bounds or (0, 1 if spec.dtype == torch.bool else 9)
        if values.distinct:
            chosen = self.random.sample(range(int(low), int(high) + 1), math.prod(shape))
            return self.tensor(role, shape, dtype=dtype, values=tuple(chosen))
        return self.tensor(role, shape, dtype=dtype, bounds=(float(low), float(high)))

    def __getitem__(self, value: Ref) -> Any:
        return self.examples[value.name]

    def shape(self, value: Ref) -> tuple[int, ...]:
        return tuple(self[value].shape)

    def floats(self, names: Sequence[str]) -> list[Ref]:
        tensors = (name for name in names if torch.is_tensor(self.examples[name]))
        return [Ref(name) for name in tensors if self.examples[name].is_floating_point()]

    def activations(self) -> list[Ref]:
        """The inputs and the results."""
        inputs = [name for name, tensor in self.tensors.items() if tensor.role == "input"]
        return self.floats([*inputs, *(step.name for step in self.steps)])

    def another(self, value: Ref, fits: Callable[[Ref], bool] | None = None) -> Ref | None:
        """An activation that `fits`, which by default is to have this one's shape."""
        fits = fits or (lambda other: self.shape(other) == self.shape(value))
        found = [v for v in self.activations() if v != value and fits(v)]
        return self.one_of(*found) if found else None

    def redirect(self, old: Ref, new: Ref, steps: Sequence[Step]) -> None:
        """These steps read the new value in the old one's place."""
        self.steps = [s.reading(old.name, new.name) if s in steps else s for s in self.steps]

    def readers(self, value: Ref) -> list[Step]:
        return [step for step in self.steps if value.name in step.reads]

    def returning(self, value: Ref, instead_of: Ref | None = None) -> None:
        """From the methods that return the other, or else from the last."""
        old = instead_of and instead_of.name
        if any(old in method.returns for method in self.methods):
            self.methods = [
                replace(m, returns=tuple(value.name if n == old else n for n in m.returns))
                for m in self.methods
            ]
        else:
            last = self.methods.pop() if self.methods else Method(())
            self.methods.append(replace(last, returns=(*last.returns, value.name)))

    def draw(self) -> Draw:
        return Draw(str(self.seed()), torch.float32, self.limits, boundary=self.chance(0.2))

    def seed(self) -> int:
        return self.random.getrandbits(20)

    def scale(self) -> float:
        return self.one_of(*_SCALES)

    def one_of(self, *options: _Option) -> _Option:
        return self.random.choice(options)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _name(self, letter: str) -> str:
        return f"{letter}{max((int(name[1:]) for name in self.examples), default=-1) + 1}"

    def _is_tame(self, result: torch.Tensor) -> bool:
        is_small = 0 < result.numel() <= 16 * self.limits.max_elements
        return (
            is_small
            and not result.is_complex()
            and bool(result.double().abs().max() < _LARGEST_VALUE)
        )
