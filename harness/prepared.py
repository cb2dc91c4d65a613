"""A program that is ready to run, and all that judging it needs. It is plain data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.requirements import Requirements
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
        data_files: The `.ptd` files that hold what the program does not.
    """

    program: Path
    methods: Sequence[str]
    kernels: Collection[str]
    calls: Sequence[PreparedCall]
    requirements: Requirements
    graphs: dict[str, Any] | None = None
    data_files: tuple[Path, ...] = ()
