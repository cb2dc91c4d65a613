"""A program, taken apart by what each part costs. It is plain data."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# Two loads of one program may differ by this share, as their memory happens to lie.
_SAME = 0.02


class Resource(enum.StrEnum):
    TIME = "time"
    MEMORY = "memory"
    SIZE = "size"


@dataclass(frozen=True)
class Place:
    """Where in the model a part comes from. `layer` is the class of its module."""

    operator: str
    module: str = ""
    source: str = ""
    layer: str = ""

    @property
    def where(self) -> str:
        """Such as `blocks.0.norm (net.py:7)`, or `layer 3 (Softmax)` where there is no line."""
        if self.module and self.source:
            return f"{self.module} ({self.source})"
        return f"layer {self.module} ({self.layer})" if self.layer else self.module or self.source

    def __str__(self) -> str:
        return f"{self.operator} at {self.where}" if self.where else self.operator


@dataclass(frozen=True)
class Operation:
    """A node of a lowered graph.

    Attributes:
        name: With its overload, as results count it.
        dtype: Those of its tensors, such as `float32 and int64`.
        is_constant: Whether it depends on no input and no state.
        has_varying_weight: Whether it is a layer whose weight is not stored.
        has_computed_weight: Whether that weight is the same in every call.
    """

    place: Place
    name: str
    arithmetic: int = 0
    is_delegated: bool = False
    dtype: str = ""
    is_dynamic: bool = False
    is_constant: bool = False
    has_varying_weight: bool = False
    has_computed_weight: bool = False
    handle: int | None = None


@dataclass(frozen=True)
class Step:
    """An instruction: a kernel, or a call of a `backend`, whose events may name debug `handles`."""

    operations: Sequence[Operation]
    backend: str = ""
    handles: Mapping[int | str, Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """Some bytes of the file, or of the planned memory. `what` they hold is a dtype and a shape."""

    place: Place
    size: int
    what: str = ""


@dataclass(frozen=True)
class Finding:
    """A `share` of one resource, what takes it, and what can be done.

    Attributes:
        is_waste: Whether the model would compute the same without it.
        is_gross: Whether `check` warns of it.
    """

    resource: Resource
    share: float
    place: Place
    text: str
    is_waste: bool = True
    is_gross: bool = False


@dataclass
class Anatomy:
    """
    Attributes:
        steps: By method, and by the number of the instruction.
        reasons: Why each operator is outside the delegate.
        memory: The tensors that are alive when the most are.
    """

    size: int
    planned_memory: int
    steps: dict[str, dict[int, Step]] = field(default_factory=dict)
    reasons: dict[Place, str] = field(default_factory=dict)
    memory: list[Part] = field(default_factory=list)
    weights: list[Part] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Time:
    """What one operator takes of a call. `side` says where it ran."""

    place: Place
    seconds: float
    side: str


@dataclass(frozen=True)
class Timing:
    """Of one method. `latency` has the quartiles of so many `calls`, with the median between."""

    method: str
    latency: Sequence[float]
    calls: int
    times: Sequence[Time] = ()


@dataclass
class Profile:
    """`contents` are the lines that describe a finished program."""

    anatomy: Anatomy
    timings: list[Timing] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Ratio:
    """The time of one program's method over another's, with its confidence interval."""

    method: str
    new: float
    old: float
    ratio: float
    low: float
    high: float
    rounds: int
    note: str = ""

    @property
    def is_slower(self) -> bool:
        return self.low > 1 + _SAME

    @property
    def is_faster(self) -> bool:
        return self.high < 1 / (1 + _SAME)
