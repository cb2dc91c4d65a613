"""A case says what to compute. It knows no flow and no tolerance."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.cpu import Cpu
from etconform.harness.option_forms import File, Files, Number
from etconform.harness.options import Affects, option
from etconform.harness.result import Check, Result
from etconform.harness.tier import Tier

# The parameter of a case that was added because a backend declines it as it is written.
FORM = "in_form"


@dataclass(frozen=True)
class Case:
    """A model, and what to call it with.

    Attributes:
        model: A module, an `ExportedProgram`, or a function of the inputs.
        inputs: Positional inputs. Each `TensorSpec` in them, however nested, is drawn anew for
            every input set. Anything else is passed as it is.
        kwargs: Keyword inputs, treated likewise.
        dynamic_shapes: Passed to `torch.export`. Specs say the same with `Size`. It may be a
            dict by method.
        more_inputs: Further calls, made in order on the same loaded program.
        calibration_inputs: Calls for a quantizer to observe, in place of the ordinary input sets.
        methods: More methods of the module for the same program, each with its inputs.
        styles: Names from `drawing.STYLES`. If given, only these sets follow the first.
        gives_scores: Whether the last axis of the first output scores classes or tokens.
        calls: Methods and their inputs, called in order after all those. With no `inputs`, they
            are the only calls.
        names: Of the first input sets, in place of "inputs", "more_inputs[0]" and so on.
        metric: Scores what a program returns against what the model does. Higher is better.
    """

    model: Callable[..., Any]
    inputs: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    dynamic_shapes: Any = None
    more_inputs: Sequence[Sequence[Any]] = ()
    calibration_inputs: Sequence[Sequence[Any]] | None = None
    methods: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    styles: Sequence[str] | None = None
    gives_scores: bool = False
    calls: Sequence[tuple[str, Sequence[Any]]] = ()
    names: Sequence[str] = ()
    metric: Callable[[Any, Any], Any] | None = None


@dataclass(frozen=True)
class Given:
    """What a user gives beside a case."""

    # fmt: off
    pte: Path | None = option(
        None, Affects.LOWERING, File(), "judge this program, which you built")
    ptd: tuple[Path, ...] = option(
        (), Affects.LOWERING, Files(several=True), "the data files of --pte")
    inputs: tuple[Path, ...] = option(
        (), Affects.LOWERING, Files(several=True),
        "call the model with these: .npz, .safetensors or .npy")
    random_inputs: int = option(
        0, Affects.LOWERING, Number(int, 0, 1000),
        "also run N input sets drawn within the range of the file's own")
    # fmt: on


@dataclass(frozen=True)
class NamedCase:
    """A case by name, not yet built: building runs its author's code, so a worker does it.

    Attributes:
        packable: Whether it may share a program with others.
        whole_model: It is given more time and memory, and is measured and timed.
        is_users: Whether it is a model that someone means to ship. It then has metrics and
            warnings, and is held to a least SQNR and to the first values of its state.
        explores: Whether it gets made-up calls and a second load too, unless `explore` is off.
        checks: Further ones that it must meet, each a function of the `Subject`.
        change: Is given the built case, and gives another.
        retried_on: Where a failure is tried once more.
        file: The user's file that it comes from.
        of_plugin: Whether a plugin's suite has it.
        likely_fails: If so, it would only spoil a pack or a batch.
        keep_in: A folder for its program, which goes below it under the program's digest.
        has_forms: Whether it may be tried in nearby forms, if a backend declines its family.
    """

    base_name: str
    build: Callable[[], Case]
    params: Mapping[str, str] = field(default_factory=dict)
    tier: Tier = Tier.FULL
    packable: bool = False
    whole_model: bool = False
    is_users: bool = False
    explores: bool = False
    given: Given = field(default_factory=Given)
    checks: Mapping[Check, Callable[..., Any]] = field(default_factory=dict)
    change: Callable[[Any], Any] | None = None
    retried_on: Collection[Cpu] = ()
    file: Path | None = None
    of_plugin: bool = False
    likely_fails: bool = False
    keep_in: Path | None = None
    has_forms: bool = False

    @property
    def is_outside(self) -> bool:
        """If so, its tensors may come from anywhere, and only building it says what they are."""
        return bool(self.file) or self.of_plugin

    def for_experiments(self) -> "NamedCase":
        """With only the checks that every case has."""
        return replace(self, is_users=False, checks={}, keep_in=None, retried_on=())

    @property
    def id(self) -> str:
        params = ",".join(f"{key}={value}" for key, value in sorted(self.params.items()))
        return f"{self.base_name}[{params}]" if params else self.base_name

    def seed(self, run_seed: int) -> int:
        """A file has the same, whether it is named by itself or by its folder."""
        name = self.file.stem if self.file else self.base_name
        digest = hashlib.md5(name.encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest, "little") % 100_000_000 + run_seed


@dataclass(frozen=True)
class StoredCase:
    """A case whose program is in a `folder`, unless it made none.

    Attributes:
        before: Its result in the run that made the bundle. In the cache, it is as lowering left it.
        cached: The case itself, if the program comes from the cache.
    """

    before: Result
    folder: Path | None
    cached: NamedCase | None = None
    retried_on: Collection[Cpu] = ()

    packable = likely_fails = False

    @property
    def id(self) -> str:
        return self.before.case

    @property
    def params(self) -> Mapping[str, str]:
        return self.before.params

    @property
    def whole_model(self) -> bool:
        return bool(self.cached and self.cached.whole_model)

    @property
    def is_outside(self) -> bool:
        return bool(self.cached and self.cached.is_outside)


def as_written(case_id: str) -> tuple[str, str | None]:
    """The id without its form, and that form."""
    if f"{FORM}=" not in case_id:
        return case_id, None
    family, _, listed = case_id.removesuffix("]").partition("[")
    params = dict(param.partition("=")[::2] for param in listed.split(",") if param)
    if (form := params.pop(FORM, None)) is None:
        return case_id, None
    rest = ",".join(map("=".join, params.items()))
    return f"{family}[{rest}]" if rest else family, form


AnyCase = NamedCase | StoredCase
