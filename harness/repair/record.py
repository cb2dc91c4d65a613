"""What a repair found. The command's process reads it, so it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from etconform.harness.result import Result


@dataclass(frozen=True)
class Kept:
    """A node of the exported graph. `place` has its module and its source line."""

    name: str
    operator: str
    place: str


@dataclass(frozen=True)
class Repair:
    """
    Attributes:
        obstacle: Why there is no fix, if there is none.
        unseen: How many input sets the search for layers in float did not see.
        unseen_sqnrs, quantized_shares: On those, and of the weights. Each is before and after.
        float_code, partitioner_code: Lines that give the program with no help from etconform.
        slower: The other nodes that mend it when kept out, each with the program's latency then.
    """

    before: Result
    after: Result
    kept_out: Sequence[Kept] = ()
    in_float: Sequence[Kept] = ()
    obstacle: str = ""
    unseen: int = 0
    unseen_sqnrs: tuple[float, float] | None = None
    quantized_shares: tuple[float, float] | None = None
    float_code: str = ""
    partitioner_code: str = ""
    slower: Sequence[tuple[Sequence[Kept], float]] = ()
