"""A program that is ready to run, and all that judging it needs. It is plain data."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.requirements import Requirements
from etconform.harness.result import Segment
from etconform.harness.verdict.expected import Expected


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
    """

    name: str
    method: str
    inputs: Sequence[Any]
    expected: Sequence[Expected] = ()
    carried: Sequence[tuple[int, str, int]] = ()
    caveat: str = ""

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
        networks: The cut programs of each method whose budget could hide a fault in one layer.
        data_files: The `.ptd` files that hold what the program does not.
    """

    program: Path
    methods: Sequence[str]
    kernels: Collection[str]
    calls: Sequence[PreparedCall]
    requirements: Requirements
    graphs: dict[str, Any] | None = None
    data_files: tuple[Path, ...] = ()
    networks: Sequence["CutNetwork"] = ()


@dataclass(frozen=True)
class CutProgram:
    """A network whose segments do not touch. Its last inputs stand for its first outputs.

    Attributes:
        segments, layers: For each output, what computes it, and how many layers in a row that has.
        cuts: The numbers of those that it has, among all of the network's.
        levels: For each of them, a number above that of every cut before it.
        finals: For each output of the uncut program, the output that stands for it, if any.
        tied: The calls on which the two may be compared.
    """

    prepared: Prepared
    segments: Sequence[Segment]
    layers: Sequence[int]
    cuts: Sequence[int]
    levels: Sequence[int]
    finals: Sequence[int | None]
    tied: Sequence[str]


@dataclass(frozen=True)
class CutNetwork:
    """`programs` may be made as they are asked for. `doubt` is the reason, if there are none."""

    programs: Iterable[CutProgram] = ()
    doubt: str = ""
