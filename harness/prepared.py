"""A program that is ready to run, and all that judging it needs. It is plain data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.requirements import Requirements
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
        data_files: The `.ptd` files that hold what the program does not.
    """

    program: Path
    methods: Sequence[str]
    kernels: Collection[str]
    calls: Sequence[PreparedCall]
    requirements: Requirements
    graphs: dict[str, Any] | None = None
    data_files: tuple[Path, ...] = ()
