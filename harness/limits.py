"""The limits within which samples are drawn. Each is a flag."""

from dataclasses import asdict, dataclass

from etconform.harness.errors import UsageError

RANGES = {
    "min_rank": (0, 8),
    "max_rank": (0, 8),
    "min_size": (0, 4096),
    "max_size": (1, 2**20),
    "max_elements": (1, 2**24),
    "max_scalar": (1, 10**9),
    "samples": (1, 1000),
}


@dataclass(frozen=True)
class Limits:
    """An operator that needs a higher rank or a larger size, such as a 3-D pool, still gets it.

    Attributes:
        max_elements: Of one tensor.
        max_scalar: How far from zero a scalar argument may be.
        samples: For each operator.
    """

    min_rank: int = 1
    max_rank: int = 4
    min_size: int = 1
    max_size: int = 512
    max_elements: int = 1024
    max_scalar: int = 1000
    samples: int = 27

    def __post_init__(self) -> None:
        for low, high in (("min_rank", "max_rank"), ("min_size", "max_size")):
            if getattr(self, low) > getattr(self, high):
                raise UsageError(f"--{low} is above --{high}")

    def changed(self) -> dict[str, int]:
        """Those that are not the default."""
        defaults = asdict(Limits())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}
