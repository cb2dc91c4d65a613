"""A result says what happened to one case on one flow. docs/formats.md describes its fields."""

import copy
import dataclasses
import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from etconform.harness.cpu import NATIVE, Cpu
from etconform.harness.stats import LanguageStats, ModelStats, OutputStats, Segments


class Outcome(enum.IntEnum):
    SUCCESS = 0
    SUCCESS_UNDELEGATED = 1
    SKIPPED = 2
    QUANTIZE_FAIL = 3
    LOWER_FAIL = 4
    PTE_LOAD_FAIL = 5
    PTE_RUN_FAIL = 6
    OUTPUT_MISMATCH_FAIL = 7
    UNKNOWN_FAIL = 8
    CRASH = 9
    TIMEOUT = 10
    LOWERED_ONLY = 11

    @property
    def passed(self) -> bool:
        return self in (Outcome.SUCCESS, Outcome.SUCCESS_UNDELEGATED)

    @property
    def skipped(self) -> bool:
        return self in (Outcome.SKIPPED, Outcome.LOWERED_ONLY)

    @property
    def failed(self) -> bool:
        return not (self.passed or self.skipped)

    @property
    def detail(self) -> str:
        return _DETAILS.get(self, "")


_DETAILS = {
    Outcome.QUANTIZE_FAIL: "Quantization Failed",
    Outcome.LOWER_FAIL: "Lowering Failed",
    Outcome.PTE_LOAD_FAIL: "PTE Load Failed",
    Outcome.PTE_RUN_FAIL: "PTE Run Failed",
    Outcome.OUTPUT_MISMATCH_FAIL: "Output Mismatch",
    Outcome.UNKNOWN_FAIL: "Unknown Failure",
    Outcome.CRASH: "Process Crash",
    Outcome.TIMEOUT: "Timeout",
    Outcome.LOWERED_ONLY: "Lowered, Not Run",
}


class Stage(enum.StrEnum):
    BUILD = "build"
    REFERENCE = "reference"
    EXPORT = "export"
    QUANTIZE = "quantize"
    LOWER = "lower"
    SERIALIZE = "serialize"
    LOAD = "load"
    RUN = "run"
    COMPARE = "compare"
    # Of a cut copy of the program.
    SEGMENTS = "segments"


class Check(enum.StrEnum):
    """What a program may be required to meet. A result tells their findings in this order."""

    SIGNATURE = "signature"
    REFERENCE = "reference"
    MEMORY = "memory"
    REPEATS = "repeats"
    SEGMENTS = "segments"
    OUTPUTS = "outputs"
    STATE = "state"
    LOADS = "loads"
    NOISE = "noise"
    SOAK = "soak"
    TIMING = "timing"
    LIMITS = "limits"
    LANGUAGE = "language"
    QUALITY = "quality"
    PROFILE = "profile"


@dataclass(frozen=True)
class AtStage:
    """How far a whole model, or a user's own, has come."""

    case: str
    stage: Stage
    input_set: str | None
    input_sets: Sequence[str] = ()

    def __str__(self) -> str:
        place, sets = f"{self.case}: {self.stage} {self.input_set or ''}".strip(), self.input_sets
        if self.input_set in sets and len(sets) > 1:
            return f"{place} ({sets.index(self.input_set) + 1} of {len(sets)})"
        return place


class Blame(enum.StrEnum):
    CASE = "case"
    EXPORT = "export"
    QUANTIZER = "quantizer"
    PORTABLE = "portable"
    BACKEND = "backend"
    PIPELINE = "pipeline"


class GateStatus(enum.StrEnum):
    """How a result stands against its baseline."""

    AS_EXPECTED = "as expected"
    UNGATED = "beyond the baseline"
    NEW_FAILURE = "new failure"
    CHANGED_FAILURE = "changed failure"
    NO_LONGER_RUN = "no longer run"
    FIXED = "fixed"
    LOST_DELEGATION = "lost delegation"
    GAINED_DELEGATION = "gained delegation"
    COSTLIER = "costlier"
    FAILED = "failed"
    NOT_CHECKED = "not checked"
    BROKEN = "broken"
    WEAK = "weak pass"
    PORTABLE = "the portable kernels' own"

    @property
    def gates(self) -> bool:
        return self not in (GateStatus.AS_EXPECTED, GateStatus.UNGATED, GateStatus.PORTABLE)


# What an input set shows when its case ended before the set was compared.
NOT_RUN = "NOT_RUN"

# The executor that reports leave unmentioned: ExecuTorch's own runtime, through its bindings.
PYTHON_RUNTIME = "python"


@dataclass
class Result:
    """Starts as a failure, so that only a finished comparison can make it a pass.

    `figure` says by how much one of the flow's own bounds was missed. `internal_error` is the
    traceback of an exception inside etconform. `elsewhere` has the outcome in each column, where
    `etconform.check` ran several and gives one. A failure with no `faults` is unexplained, and
    `fault_notes` says of each what it is and how to avoid it. A `flaky` failure passed when it was
    tried again. `forms` has each operator's dtypes and ranks, such as "delegated float32 4".

    `check` is the one that kept it from passing. A failure that passes alone has the `company`
    that it failed in. `failing_snrs` has the least SNR of each input set with a wrong output.
    `uninitialized` says that the program lacks the first values of buffers that it writes.

    `explored` says what was tried beyond the `input_sets`, and `explored_sets` how each made-up
    call ended. `saved_inputs` are the files that hold the first of those to fail.

    `growth` has a sentence for each cost that is a tenth over its baseline's.
    """

    case: str
    flow: str
    params: dict[str, str] = field(default_factory=dict)
    result: Outcome = Outcome.UNKNOWN_FAIL
    stage: Stage = Stage.BUILD
    blame: Blame | None = None
    error: str = ""
    signature: str = ""
    signal: str | None = None
    log: str = ""
    executor: str | None = None
    input_sets: dict[str, str] = field(default_factory=dict)
    delegated_ops: dict[str, int] = field(default_factory=dict)
    undelegated_ops: dict[str, int] = field(default_factory=dict)
    partitions: list[str] = field(default_factory=list)
    packed: bool = False
    tier: str | None = None
    artifact: str | None = None
    elements: int | None = None
    pte_bytes: int | None = None
    pte_sha256: str | None = None
    outputs: list[OutputStats] = field(default_factory=list)
    wider_bounds: dict[str, str] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    standing: GateStatus | None = None
    baseline: str = ""
    rerun: str = ""
    shrink: str = ""
    figure: str = ""
    model: ModelStats | None = None
    subtest: int = 0
    shortcuts: list[str] = field(default_factory=list)
    is_users: bool = False
    stepped_aside: list[str] = field(default_factory=list)
    internal_error: str = ""
    segments: Segments | None = None
    warnings: list[str] = field(default_factory=list)
    undelegated_reasons: dict[str, str] = field(default_factory=dict)
    language: LanguageStats | None = None
    processor: str = NATIVE
    threads: int = 1
    platform: str | None = None
    features: list[str] = field(default_factory=list)
    elsewhere: dict[str, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    faults_sought: bool = False
    fault_notes: dict[str, str] = field(default_factory=dict)
    faults_split_from: dict[str, str] = field(default_factory=dict)
    undelegated_places: dict[str, list[str]] = field(default_factory=dict)
    forms: dict[str, list[str]] = field(default_factory=dict)
    flaky: bool = False
    cached: bool = False
    cache_note: str = ""
    check: Check | None = None
    company: list[str] = field(default_factory=list)
    failing_snrs: dict[str, float] = field(default_factory=dict)
    uninitialized: bool = False
    tensors_sha256: str | None = None
    explored: str = ""
    explored_sets: dict[str, str] = field(default_factory=dict)
    saved_inputs: list[str] = field(default_factory=list)
    runtime_options: dict[str, bool | int | str] = field(default_factory=dict)
    growth: list[str] = field(default_factory=list)
    runtime: str = ""

    @property
    def cpu(self) -> Cpu:
        return Cpu(self.processor, self.threads, self.runtime)

    def move_to(self, cpu: Cpu) -> None:
        vars(self).update(vars(cpu))

    def on(self, cpu: Cpu) -> "Result":
        """A copy, for another processor, count of threads or runtime."""
        return dataclasses.replace(copy.deepcopy(self), **vars(cpu))

    @property
    def column(self) -> str:
        """Its flow, and where it ran unless that is the default. Reports keep these apart."""
        return f"{self.flow} on {self.cpu}" if str(self.cpu) else self.flow

    @property
    def notable_executor(self) -> str | None:
        """Unless it is the usual one for its processor."""
        is_usual = self.executor == PYTHON_RUNTIME or self.processor != NATIVE
        return None if is_usual else self.executor

    @property
    def base_name(self) -> str:
        return self.case.partition("[")[0] if self.params else self.case

    @property
    def is_sample(self) -> bool:
        """Whether its case was drawn, as one of thousands, and not written."""
        return "sample" in self.params

    @property
    def all_sets(self) -> dict[str, str]:
        return self.input_sets | self.explored_sets

    @property
    def failing_sets(self) -> dict[str, Outcome]:
        outcomes = {name: Outcome[o] for name, o in self.all_sets.items() if o != NOT_RUN}
        return {name: outcome for name, outcome in outcomes.items() if outcome.failed}

    @property
    def kind_of_failure(self) -> tuple[Outcome, Stage, str]:
        """A mismatch's signature ends with its case's family, which this leaves out."""
        mismatch = self.result == Outcome.OUTPUT_MISMATCH_FAIL
        signature = self.signature.partition(" from ")[0] if mismatch else self.signature
        return self.result, self.stage, signature

    @property
    def weak(self) -> bool:
        """Whether it passed, and yet a fault could have been missed."""
        reason = self.segments and self.segments.doubt
        return self.result.passed and bool(reason or any(output.weak for output in self.outputs))

    @property
    def has_no_delegate(self) -> bool:
        """Whether its program is known to have none."""
        return bool(self.undelegated_ops) and not self.partitions

    @property
    def is_wrong_as_exported(self) -> bool:
        return self.result == Outcome.OUTPUT_MISMATCH_FAIL and self.blame == Blame.EXPORT

    @property
    def unexplained(self) -> bool:
        return self.result.failed and not self.broken and not self.faults

    @property
    def unexpected(self) -> bool:
        return self.standing is not None and self.standing.gates

    @property
    def broken(self) -> bool:
        """Whether the case or the harness is at fault, so that nothing was learnt of the flow."""
        nobodys = self.result.failed and (self.stage == Stage.BUILD or self.blame is None)
        return nobodys or bool(self.internal_error)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Result":
        """Ignores the keys that a later release may add. Damage raises ValueError."""
        stored = msgspec.convert(record, _Ending)
        if stored.result not in Outcome.__members__:
            raise ValueError(f"unknown outcome {stored.result!r}")
        # Strict conversion would refuse "inf" as a number.
        return msgspec.convert(record | {"result": Outcome[stored.result]}, cls, strict=False)

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = _as_strict_json(dataclasses.asdict(self))
        return record | {"result": self.result.name}


class _Ending(msgspec.Struct):
    """A stored result must have these, though a new one has defaults."""

    result: str
    stage: Stage


def _as_strict_json(value: Any) -> Any:
    """Strict JSON has no infinity, so an SNR of one is the string "inf"."""
    if isinstance(value, dict):
        return {key: _as_strict_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_strict_json, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
