"""A program that is ready to run, and all that judging it needs. It is plain data."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.failure import Failure
from etconform.harness.requirements import Requirements
from etconform.harness.stats import Segment
from etconform.harness.verdict.expected import Expected

# Bytes to fill memory with. Every float of the first is NaN. A maximum may drop that, so those of
# the second are huge.
POISONS = (0xFF, 0x7B)
NOISE_DRAWS = 12


def is_nothing(expected: Sequence[Expected]) -> bool:
    """Whether a call neither returns a value nor writes an input."""
    return all(output.dtype == "NoneType" for output in expected)


@dataclass(frozen=True)
class PreparedCall:
    """One input set for one method. `inputs` are flat: torch's tensors, or `RawTensor`s.

    Attributes:
        carried: For each input that an earlier call wrote: its place, that call's name, and its
            place among that call's outputs. `inputs` has the reference's value for it.
        caveat: Why a wrong output of this call would be the pipeline's fault.
        unplanned: Why a refusal of it would be.
        unquantized: The float model's outputs, if what quantizing cost is measured on this call.
    """

    name: str
    method: str
    inputs: Sequence[Any]
    expected: Sequence[Expected] = ()
    carried: Sequence[tuple[int, str, int]] = ()
    caveat: str = ""
    unquantized: Sequence[Expected] = ()
    unplanned: str = ""

    def leaves(self) -> list[Any]:
        return list(self.inputs)

    def converted(self, convert: Callable[[Any], Any]) -> "PreparedCall":
        return replace(self, inputs=list(map(convert, self.inputs)))


@dataclass(frozen=True)
class Prepared:
    """
    Attributes:
        program: The `.pte` file.
        kernels: Those that it asks the runtime for.
        calls: They are made in order, on one loaded program.
        graphs: Each method's lowered graph, for a simulator. A bundle does not hold them.
        data_files: The `.ptd` files that hold what the program does not.
        network: Its cut programs, if its budgets could hide a fault in one layer.
        has_state: Whether a call may depend on those before it.
        poisoned: Copies of the program whose planned memory starts as garbage, if it may lack
            the first values of its state.
        explored: What its calls try, in words, if some are made up.
        shows_nothing: Whether even those could show no fault.
        noise: The real program, if this one has a model's noise held fixed.
    """

    program: Path
    methods: Sequence[str]
    kernels: Collection[str]
    calls: Sequence[PreparedCall]
    requirements: Requirements
    graphs: dict[str, Any] | None = None
    data_files: tuple[Path, ...] = ()
    network: "CutNetwork | None" = None
    has_state: bool = True
    poisoned: tuple[Path, ...] = ()
    explored: str = ""
    shows_nothing: bool = False
    noise: "Noise | None" = None


@dataclass(frozen=True)
class Spread:
    """How an output varies in eager: its standard deviation, and whether all draws differed."""

    size: float
    is_continuous: bool


@dataclass(frozen=True)
class Noise:
    """A program that draws noise. Its calls expect the mean of eager's draws.

    `spreads` has an entry for each output of each call: None for one that does not plainly vary.
    """

    prepared: Prepared
    spreads: Sequence[Sequence[Spread | None]]


@dataclass(frozen=True)
class CutValue:
    """A value that a piece gives. Its `level` is above that of each cut value that it is made from.

    `layers` is how many layers its segment has, one after another.
    """

    name: str
    level: int
    segment: Segment
    layers: int


@dataclass(frozen=True)
class Piece:
    """Some segments of one method, as a program in which they do not touch.

    Its calls have the names of the uncut program's, and the reference's values for what it `takes`.
    """

    prepared: Prepared
    takes: Sequence[str]
    gives: Sequence[CutValue]


@dataclass(frozen=True)
class CutMethod:
    """
    Attributes:
        inputs: The name of each of the uncut method's inputs.
        finals: For each of its outputs, the value that stands for it, if any.
        writes: Each buffer that it changes, with the value that it leaves there.
    """

    name: str
    pieces: Sequence[Piece]
    inputs: Sequence[str]
    finals: Sequence[str | None]
    writes: Sequence[Sequence[str]]


@dataclass(frozen=True)
class CutProgram:
    """A network with one choice of cuts. `calls` are those that it is judged on, in order."""

    methods: Sequence[CutMethod]
    calls: Sequence[str]

    @property
    def values(self) -> list[CutValue]:
        return [value for m in self.methods for piece in m.pieces for value in piece.gives]

    def find(self, call_name: str, value_name: str) -> tuple[CutValue, Expected]:
        return next(
            (value, expected)
            for method in self.methods
            for piece in method.pieces
            for call in piece.prepared.calls
            for value, expected in zip(piece.gives, call.expected, strict=True)
            if (call.name, value.name) == (call_name, value_name)
        )


@dataclass(frozen=True)
class CutNetwork:
    """`programs` may be made as they are asked for. `doubt` is the reason, if there are none."""

    programs: Iterable[CutProgram] = ()
    doubt: str = ""


SWITCHED_OFF = CutNetwork(doubt="segments are off")


def weak_reason_after(failure: Failure) -> str:
    """That a cut copy cannot be made or run says nothing against the network itself."""
    if failure.blame is None and failure.outcome.failed:
        raise failure
    return f"a cut copy of it failed in {failure.stage}: {failure.first_line[:200]}"
