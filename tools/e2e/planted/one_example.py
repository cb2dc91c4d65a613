"""Models with one example each, as the sources of case files."""

_FILE = """
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.words = nn.Linear(6, 6), nn.Embedding(20, 6)
        {init}

    def forward(self, {arguments}):
        {body}

def model(): return Net()
def inputs(): return [{inputs}]
def dynamic_shapes(): return {shapes}
{more}
"""


def source(body: str, inputs: str = "torch.randn(2, 5, 6)", **parts: str) -> str:
    """`parts` are its `arguments`, the lines of `init`, its dynamic `shapes`, and `more`."""
    usual = {"arguments": "x", "init": "", "shapes": "None", "more": ""}
    return _FILE.format(body=body, inputs=inputs, **usual | parts)


def buffer(name: str, value: str) -> str:
    return f"self.{name} = nn.Buffer({value}); "


LENGTH = "{1: Dim('n', min=1, max=12)}"
# XNNPACK ignores `alpha`.
ADDMM = "torch.addmm(self.layer.bias, {}, self.layer.weight, alpha=3)"
_CACHE = buffer("keys", "torch.zeros(12, 6)")
_SELF_AT_ONE = "y = self.layer(x); return y if x.shape[1] == 1 else y - y.mean(1, keepdim=True)"

BRANCHES = source(_SELF_AT_ONE, shapes=f"[{LENGTH}]")
ZEROS = source(f"return {ADDMM.format('x')}", "torch.zeros(2, 6)")
COUNTS = source(
    "y = self.layer(x) + self.words(self.step); self.step.add_(1); return y",
    init=buffer("step", "torch.zeros(1, dtype=torch.long)"),
)
NOISY = source("return self.layer(x + torch.randn(2, 5, 6) / 2)")

# Each with its outcome, its blame, and words of its error.
WRONG = {
    "zeros": (ZEROS, "OUTPUT_MISMATCH_FAIL", "backend", "fresh[0]"),
    "nan": (
        source(f"return {ADDMM.format('x / x.sum()')}", "torch.zeros(2, 6)"),
        "OUTPUT_MISMATCH_FAIL",
        "backend",
        "fresh[0]",
    ),
    "branch": (BRANCHES, "OUTPUT_MISMATCH_FAIL", "export", "size[1]"),
    "unbounded": (
        source("return self.layer(x)", shapes="[{1: Dim.AUTO}]"),
        "PTE_RUN_FAIL",
        "pipeline",
        "Declare a max",
    ),
    "delay": (
        source(
            "y = self.old - x; self.old.copy_(self.new); self.new.copy_(x); return y",
            init=buffer("old", "torch.zeros(2, 5, 6)") + buffer("new", "torch.zeros(2, 5, 6)"),
        ),
        "OUTPUT_MISMATCH_FAIL",
        "portable",
        "fresh[1]",
    ),
    "python_state": (
        source("self.calls += 1; return self.layer(x) * self.calls", init="self.calls = 0"),
        "OUTPUT_MISMATCH_FAIL",
        "export",
        "fresh[0]",
    ),
    "constant": (source("return self.layer(x) * 0"), "SKIPPED", "case", "show nothing"),
}

# Each with words of what was explored.
RIGHT = {
    "tokens": (
        source(
            "return (self.words(ids) * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)",
            "torch.tensor([[0, 0, 19, 3]]), torch.tensor([[0, 0, 1, 1]])",
            arguments="ids, mask",
            shapes=f"[{LENGTH}] * 2",
        ),
        "ids.shape[1] at 1, 3, 4, 7, 11 and 12; 9 calls; 2 loads",
    ),
    "apart": (
        source(
            "return self.layer(x)", shapes="[{0: Dim('b', max=4), 1: 5 * Dim('n', min=1, max=3)}]"
        ).replace("2, 5, 6", "2, 10, 6"),
        "x.shape[0] at 1, 2, 3 and 4; x.shape[1] at 5, 10 and 15",
    ),
    "even": (
        source(
            "return x.reshape(2, -1, 12) + 1",
            "torch.randn(2, 6, 6)",
            shapes="[{1: Dim.AUTO(max=16)}]",
        ),
        "and 16; ",
    ),
    "positive": (source("return self.layer(x.log())", "torch.rand(2, 6) + 0.1"), "4 calls"),
    "cache": (
        source(
            "self.keys.index_copy_(0, at, self.layer(x[0])); return self.keys * 2",
            "torch.randn(1, 3, 6), torch.arange(3)",
            arguments="x, at",
            init=_CACHE,
            shapes="[{1: (n := Dim('n', min=1, max=12))}, {0: n}]",
        ),
        "in order",
    ),
    "fills_up": (
        source(
            "self.keys.index_copy_(0, self.at, x); self.at.add_(1); return self.layer(self.keys)",
            "torch.randn(1, 6)",
            init=_CACHE + buffer("at", "torch.zeros(1, dtype=torch.long)"),
        ),
        "12 calls in order; 2 more dropped",
    ),
    "recurrent": (
        source(
            "self.h.copy_(torch.tanh(4 * self.layer(self.h) + x)); return self.h + 1",
            init=buffer("h", "torch.zeros(2, 5, 6)"),
        ),
        "in order",
    ),
    "noisy": (NOISY, "noise held fixed, and then drawn 12 times"),
}
