"""What a command says of the machine and the runtime behind it. docs/devices.md has the file."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

FILE = "device.txt"


@dataclass(frozen=True)
class Device:
    """`backends` and `kernels` are empty unless it lists them."""

    platform: str
    features: tuple[str, ...] = ()
    backends: frozenset[str] = field(default=frozenset(), compare=False)
    kernels: frozenset[str] = field(default=frozenset(), compare=False)

    def __str__(self) -> str:
        return f"{self.platform} with {', '.join(self.features) or 'no features'}"


def read(folder: Path) -> Device | None:
    """None if the command said nothing. Kinds of line that a later release adds are ignored."""
    if not (path := folder / FILE).exists():
        return None
    listed: dict[str, list[str]] = defaultdict(list)
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        kind, *words = line.split() or [""]
        listed[kind.lower()] += words
    if len(listed["platform"]) != 1:
        raise ValueError(f"{FILE} must have one line such as `platform android-aarch64`")
    return Device(
        listed["platform"][0].lower(),
        tuple(dict.fromkeys(map(str.lower, listed["feature"]))),
        frozenset(listed["backend"]),
        frozenset(name.removesuffix(".") for name in listed["kernel"]),
    )
