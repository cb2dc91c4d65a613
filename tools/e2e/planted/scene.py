"""A user's folder, and the steps that are taken in it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.executors import cpp_runner
from etconform.tools.e2e.planted import faults

MODEL = """
import torch
from torch import nn

def model(): return nn.Linear(4, 3)
def inputs(): return (torch.randn(2, 4),)
def more_inputs(): return [inputs()]
"""
METRIC = "def metric(got, expected): return -(got - expected).abs().max()\n"
ONE_EXAMPLE = MODEL.replace(
    "more_inputs(): return [inputs()]",
    "dynamic_shapes(): return [{0: torch.export.Dim('n', max=5)}]",
)
# As a large model's are, its made-up calls are screened.
_SCREENED = "from etconform.harness.sources import exploring\nexploring._SECONDS = 0"
NOISY = MODEL.replace(
    "def model(): return nn.Linear(4, 3)",
    """
class Noisy(nn.Linear):
    def forward(self, x): return super().forward(x) + torch.randn(2, 3) / 10

def model(): return Noisy(4, 3)
""",
)
EXPORT = """
def export(module, inputs):
    from executorch.exir import to_edge
    return to_edge(torch.export.export(module, inputs)).to_executorch()
"""
COUNTS = """
import torch
from torch import nn

class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.count = nn.Buffer(torch.zeros(3))

    def forward(self, x): return self.count.add_(x) * 2

def model(): return Counter()
def inputs(): return (torch.randn(3),)
def more_inputs(): return [inputs()]
"""
_CONFIGURED = "from executorch import exir\n" + EXPORT.replace(
    "to_executorch()", "to_executorch(exir.ExecutorchBackendConfig({}))"
)
_EXPORT_APART = _CONFIGURED.format("external_constants=True")
_EXPORT_WITH_STATE = (
    "from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass\n"
    + _CONFIGURED.format("passes=[InitializedMutableBufferPass(['count'])]")
)
_SUITE = """
import torch
from etconform.authoring import Case, cases, tensor

@cases(size=[2, 3, 4, 5, 6, 7])
def double(size): return Case(lambda x: x + x, [tensor((size,))])
"""
_TEST = """
import torch
def test_it(test_runner):
    test_runner.lower_and_run_model(torch.nn.Linear(4, 3), (torch.randn(2, 4),))
"""
FILES = {
    "plugin.py": f"from {faults.__name__} import FLOWS\nSUITES = {{'mine': 'my_cases'}}\n",
    "my_cases.py": _SUITE,
    "test_it.py": _TEST,
    "one/m.py": MODEL + METRIC,
    "models/m.py": MODEL,
    "three/a.py": MODEL,
    "three/b.py": MODEL,
    "three/c.py": MODEL,
    "example/m.py": ONE_EXAMPLE,
    "screened.py": _SCREENED + ONE_EXAMPLE,
    "screened_counts.py": _SCREENED + COUNTS.partition("def more_inputs")[0] + _EXPORT_WITH_STATE,
    "noisy.py": NOISY,
    "exports.py": MODEL + EXPORT,
    "deep.py": MODEL.replace(
        "nn.Linear(4, 3)", "nn.Sequential(nn.Linear(4, 32), nn.Linear(32, 8))"
    ),
    "counts.py": COUNTS + _EXPORT_WITH_STATE,
    "apart.py": MODEL + _EXPORT_APART,
    "other_plugin.py": "FLOWS = []",
    "text.txt": "Once upon a time there was a very small model.",
}
_TAKE_NO_PLUGIN = ("diff", "report")


@dataclass(frozen=True)
class Ran:
    status: int
    output: str = ""


# The words of a command, or a function. The fault is armed for the first step, or else at `ARM`.
Step = str | Callable[[], Any]
ARM, DISARM = "arm the fault", "disarm the fault"


class Scene:
    """In the current folder. `etconform` runs a command."""

    def __init__(self, etconform: Callable[..., Ran]) -> None:
        self._etconform = etconform
        faults.reset()
        self.write(FILES)
        Path("runner").symlink_to(Path(str(cpp_runner.find())).absolute())

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    def run(self, command: str) -> Ran:
        words = shlex.split(command)
        plugin = [] if words[0] in _TAKE_NO_PLUGIN else ["--plugin=plugin.py", "-j1"]
        ran = self._etconform(*words, *plugin)
        assert "Traceback" not in ran.output and ran.status in (0, 1, 2), ran.output
        return ran

    def play(self, steps: Sequence[Step], fault: str = "nothing") -> Ran:
        """Gives the last. Those before the fault is armed must go well."""
        is_armed, ran = False, Ran(0)
        for step in steps if ARM in steps else (ARM, *steps):
            if step in (ARM, DISARM):
                is_armed = True
                faults.arm(fault if step == ARM else "nothing")
            else:
                outcome = self.run(step) if isinstance(step, str) else step()
                ran = outcome if hasattr(outcome, "status") else ran
                assert is_armed or not ran.status, ran.output
        return ran
