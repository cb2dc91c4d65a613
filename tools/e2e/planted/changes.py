"""What may change between two runs. Each change makes the outputs large, which is then wrong."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file

from etconform.tools.e2e.planted.faults import LARGE

FILES = {
    "changing/m.py": """
import torch, _helper
from safetensors.torch import load_file

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(load_file("weights.safetensors")["x"])

    def forward(self, x): return x * self.weight * _helper.GAIN * 1e0

def model(): return Net()
def inputs(): return (torch.ones(4),)
""",
    "changing/_helper.py": "GAIN = 1e0",
}
_CACHED = "check changing/m.py -l planted --cache=cache"
_RESUMED = "run ./changing -l planted --results=r.jsonl --resume"


@dataclass(frozen=True)
class Change:
    command: str
    make: Callable[[], object]


def save(name: str, value: float) -> None:
    """Its library reads and writes it without Python's `open`."""
    save_file({"x": torch.full((4,), float(value))}, f"{name}.safetensors")


def _edit(name: str) -> None:
    """It keeps its size and its time."""
    path = Path("changing", name)
    before = path.stat()
    path.write_text(path.read_text().replace("1e0", "1e4"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


_OF_THE_CASE: dict[str, Callable[[], object]] = {
    "the case file": lambda: _edit("m.py"),
    "a helper": lambda: _edit("_helper.py"),
    "the weights": lambda: save("weights", 2 * LARGE),
}
CHANGES = {
    **{f"{name}, cached": Change(_CACHED, make) for name, make in _OF_THE_CASE.items()},
    **{f"{name}, resumed": Change(_RESUMED, make) for name, make in _OF_THE_CASE.items()},
    "the inputs, cached": Change(
        f"{_CACHED} --inputs inputs.safetensors", lambda: save("inputs", 2 * LARGE)
    ),
}
