"""How an option is declared: once, as a field of a dataclass, with what it affects.

Its flag, its keyword in the API, its place in a rerun command, in the cache's key, in `--resume`
and in a baseline's overlay all follow from that.
"""

import dataclasses
import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from etconform.harness.errors import UsageError
from etconform.harness.option_forms import Form

_Options = TypeVar("_Options")


class Affects(enum.Flag):
    LOWERING = enum.auto()
    RUNNING = enum.auto()
    JUDGING = enum.auto()
    # The exit status, and no result.
    GATING = enum.auto()
    # Only what is shown, and how soon.
    DISPLAY = enum.auto()
    RESULTS = LOWERING | RUNNING | JUDGING


@dataclass(frozen=True)
class Option:
    """
    Attributes:
        flag: Without its dashes, if it is not the field's name.
        other_run: Whether two values make two runs, whose results are never mixed.
        overlay: Whether a baseline lists it under `options`.
        keyword: Whether the API takes it.
    """

    affects: Affects
    form: Form
    help: str
    flag: str = ""
    short: str = ""
    other_run: bool = False
    overlay: bool = False
    keyword: bool = False
    default: Any = None


def option(default: Any, affects: Affects, form: Form, help: str, **more: Any) -> Any:
    declaration = Option(affects, form, help, default=default, **more)
    return dataclasses.field(default_factory=lambda: default, metadata={Option: declaration})


def declared(kind: Any) -> dict[str, Option]:
    """By the names of their fields."""
    found = ((field.name, field.metadata.get(Option)) for field in dataclasses.fields(kind))
    return {n: dataclasses.replace(one, flag=one.flag or n) for n, one in found if one is not None}


def read(kind: type[_Options], given: Mapping[str, Any], /, **others: Any) -> _Options:
    """From flags, keywords or a stored run. What is absent or None takes its default."""
    values = {}
    for name, declaration in declared(kind).items():
        if (value := given.get(name)) is not None:
            try:
                values[name] = declaration.form.read(value)
            except (ValueError, TypeError) as error:
                raise UsageError(f"{declaration.flag}: {error}") from None
    return kind(**values, **others)


def changed(values: Any, affects: Affects) -> dict[str, Any]:
    """Those that affect this, and are not the default. They are plain data."""
    return {
        name: declaration.form.plain(getattr(values, name))
        for name, declaration in declared(type(values)).items()
        if declaration.affects in affects and getattr(values, name) != declaration.default
    }


def as_flags(values: Any, affects: Affects = ~Affects.DISPLAY) -> list[str]:
    table = declared(type(values))
    return [
        word
        for name in changed(values, affects)
        for word in table[name].form.words(table[name].flag, getattr(values, name))
    ]


def as_overlay(values: Any) -> str:
    """As a baseline's header has them."""
    table, labels = declared(type(values)), dict[str, object]()
    for name in changed(values, Affects.RESULTS):
        if table[name].overlay:
            labels |= table[name].form.labels(name, getattr(values, name))
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items())) or "none"
