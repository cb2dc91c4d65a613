"""Families: functions that make a case from parameters, and the parameters to call them with.

    @varied(tier=Tier.CORE)
    @cases(shapes=BROADCASTS, alpha=[1, 2.5])
    def add(shapes=((2, 3), (2, 3)), alpha=1):
        return Case(lambda a, b: torch.add(a, b, alpha=alpha), tensors(shapes))

Decorators stack, and each adds cases. A parameter that is left out takes the function's default,
and is not part of the id. One that the function does not take names a general variation.
"""

import functools
import importlib
import inspect
import itertools
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import torch

from etconform.harness.authoring import variations
from etconform.harness.case import FORM, Case, NamedCase
from etconform.harness.tier import Tier

# The values of one parameter. A mapping gives each value the label that stands in the case id.
Axis = Iterable[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class _Choice:
    name: str
    label: str
    value: Any


@dataclass(frozen=True)
class Family:
    """A function and its rows of parameters. It is named after the variable that holds it."""

    make: Callable[..., Case]
    rows: tuple[tuple[tuple[_Choice, ...], Tier], ...] = ()
    # None unless the family is `varied`.
    unwanted_variations: frozenset[str] | None = None

    def build(self, **params: Any) -> Case:
        taken = inspect.signature(self.make).parameters
        general = [name for name in variations.VARIATIONS if name in params and name not in taken]
        case = self.make(**{name: params[name] for name in params if name not in general})
        for name in general:
            case = variations.VARIATIONS[name](case, params[name])
        return case

    def named_cases(self, base_name: str) -> list[NamedCase]:
        by_id: dict[str, NamedCase] = {}
        for row, tier in (*self.rows, *self._free_rows()):
            build = functools.partial(self.build, **{choice.name: choice.value for choice in row})
            params = {choice.name: choice.label for choice in row}
            named_case = NamedCase(base_name, build, params, tier, has_forms=FORM not in params)
            if named_case.id not in by_id or tier < by_id[named_case.id].tier:
                by_id[named_case.id] = named_case
        return list(by_id.values())

    def _free_rows(self) -> Iterator[tuple[tuple[_Choice, ...], Tier]]:
        if self.unwanted_variations is None:
            return
        for name, value in variations.applicable(self.make()):
            if not {name, label(value)} & self.unwanted_variations:
                yield (_Choice(name, label(value), value),), Tier.FULL


Decorator = Callable[[Family | Callable[..., Case]], Family]


def cases(*, tier: Tier = Tier.FULL, **axes: Axis) -> Decorator:
    """Adds a case for each combination of the parameters; with none, the plain case."""
    return _adding(itertools.product(*_choices(axes)), tier)


def pairs(*, tier: Tier = Tier.FULL, **axes: Axis) -> Decorator:
    """Adds a case for each value alone, and for each pair of values of two parameters."""
    groups = (group for size in (1, 2) for group in itertools.combinations(_choices(axes), size))
    return _adding((row for group in groups for row in itertools.product(*group)), tier)


def varied(*, tier: Tier = Tier.FULL, without: Iterable[str] = ()) -> Decorator:
    """Adds the plain case, in `tier`, and every general variation that applies to it.

    `without` names those that PyTorch rejects or that say nothing here, by parameter ("dtype")
    or by value ("empty").
    """
    return lambda target: replace(cases(tier=tier)(target), unwanted_variations=frozenset(without))


def label(value: Any) -> str:
    """How a parameter's value is written in a case id: no commas and no spaces."""
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    if isinstance(value, tuple | list):
        joint = "+" if any(isinstance(item, tuple | list) for item in value) else "x"
        return joint.join(map(label, value)) or "()"
    return str(value)


def collect(suite: ModuleType, suite_name: str = "") -> list[NamedCase]:
    """Every case of the families in a module, or in a package's modules, sorted by id."""
    suite_name = suite_name or suite.__name__.rpartition(".")[2]
    families: dict[str, Family] = {}
    names = (info.name for info in pkgutil.iter_modules(getattr(suite, "__path__", [])))
    below = [f"{suite.__name__}.{name}" for name in names if not name.endswith("_test")]
    for module in (suite, *map(importlib.import_module, below)):
        for variable, family in vars(module).items():
            # A trailing underscore keeps `abs_` and `round_` clear of Python's builtins.
            name = variable.removesuffix("_")
            if isinstance(family, Family) and families.setdefault(name, family) is not family:
                raise ValueError(f"suite {suite_name} has two families called {name}")
    found = (family.named_cases(f"{suite_name}/{name}") for name, family in families.items())
    return sorted(itertools.chain.from_iterable(found), key=lambda named_case: named_case.id)


def _choices(axes: Mapping[str, Axis]) -> list[list[_Choice]]:
    def labelled(axis: Axis) -> Iterable[tuple[str, Any]]:
        return axis.items() if isinstance(axis, Mapping) else ((label(v), v) for v in axis)

    return [[_Choice(name, *pair) for pair in labelled(axis)] for name, axis in axes.items()]


def _adding(rows: Iterable[tuple[_Choice, ...]], tier: Tier) -> Decorator:
    added = tuple((row, tier) for row in rows)

    def decorate(target: Family | Callable[..., Case]) -> Family:
        family = target if isinstance(target, Family) else Family(target)
        return replace(family, rows=family.rows + added)

    return decorate
