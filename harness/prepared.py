"""A program that is ready to run, and all that judging it needs. It is plain data."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.requirements import Requirements
from etconform.harness.result import Segment
from etconform.harness.verdict.expected import Expected


@dataclass(frozen=True)
class PreparedCall:
    """One input set for one method. `inputs` are flat: torch's tensors, or `RawTensor`s."""

    name: str
    method: str
    inputs: Sequence[Any]
    expected: Sequence[Expected] = ()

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
    """

    program: Path
    methods: Sequence[str]
    kernels: Collection[str]
    calls: Sequence[PreparedCall]
    requirements: Requirements
    graphs: dict[str, Any] | None = None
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
