"""A case says what to compute. It knows no flow and no tolerance."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etconform.harness.cpu import Cpu
from etconform.harness.result import Result
from etconform.harness.tier import Tier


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


@dataclass(frozen=True)
class NamedCase:
    """A case by name, not yet built: building runs its author's code, so a worker does it.

    A `packable` case may share a program with others. A `whole_model` is given more time and
    memory, and is measured. `input_files` replace its calls of `forward`, and `random_inputs`
    more are then drawn like the first of them. `change` is given the built case, and gives another.
    `then` measures it further, once it is judged. A failure is tried once more where it is
    `retried_on`. `file` is the user's file that it comes from. One that `likely_fails` would only
    spoil a pack or a row.
    """

    base_name: str
    build: Callable[[], Case]
    params: Mapping[str, str] = field(default_factory=dict)
    tier: Tier = Tier.FULL
    packable: bool = False
    whole_model: bool = False
    input_files: Sequence[Path] = ()
    random_inputs: int = 0
    then: Callable[..., None] | None = None
    change: Callable[[Any], Any] | None = None
    retried_on: Collection[Cpu] = ()
    file: Path | None = None
    likely_fails: bool = False

    @property
    def id(self) -> str:
        params = ",".join(f"{key}={value}" for key, value in sorted(self.params.items()))
        return f"{self.base_name}[{params}]" if params else self.base_name

    def seed(self, run_seed: int) -> int:
        digest = hashlib.md5(self.base_name.encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest, "little") % 100_000_000 + run_seed


@dataclass(frozen=True)
class StoredCase:
    """A case whose program is in a bundle. `before` is its result in the run that stored it.

    The store names the program's own `folder`, and its `before` is as lowering left it.
    """

    bundle: Path
    before: Result
    folder: Path | None = None
    whole_model: bool = False
    retried_on: Collection[Cpu] = ()
    packable = likely_fails = False

    @property
    def id(self) -> str:
        return self.before.case

    @property
    def params(self) -> Mapping[str, str]:
        return self.before.params


Source = NamedCase | StoredCase
