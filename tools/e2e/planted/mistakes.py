"""Models that are not fit to ship, though no output of theirs need be wrong."""

from dataclasses import dataclass

from etconform.tools.e2e.planted.scene import COUNTS, EXPORT, METRIC, MODEL

ADDMM = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.b, self.w = nn.Parameter(torch.randn(4)), nn.Parameter(torch.randn(3, 4))

    def forward(self, x): return torch.addmm(self.b, x, self.w, alpha=2.5)

def model(): return Net()
def inputs(): return (torch.randn(2, 3),)
"""
LOADS_FIRST = ADDMM.replace("self.b, x,", "self.b, x * self.k,").replace(
    "def inputs(): return (torch.randn(2, 3),)",
    """
Net.load = lambda self, k: self.k.copy_(k) * 1
def model(): return (net := Net()).register_buffer("k", torch.zeros(2, 3)) or net
def calls(): return [("load", (torch.ones(2, 3),)), ("forward", (torch.randn(2, 3),))]
""",
)
TWO_OUTPUTS = ADDMM.replace("alpha=2.5)", "alpha=25), x.sigmoid()")
_MASKED = """
import torch
from torch import nn

class Net(nn.Linear):
    def forward(self, x, mask): return (super().forward(x) + mask).softmax(-1)

def model(): return Net(8, 8)
def inputs(): return (4 * torch.randn(4, 8), torch.tensor([[0.0] * 6 + [-1e4] * 2] * 4))
"""
_KEEPS_OUT = """
def export(module, inputs):
    import etconform
    from etconform.backends.xnnpack.flows import partitioners
    from executorch.exir import to_edge_transform_and_lower
    kept = etconform.keep_out(*partitioners(), ["linaer"])
    program = torch.export.export(module, inputs)
    return to_edge_transform_and_lower(program, partitioner=[kept]).to_executorch()
"""


@dataclass(frozen=True)
class Verdict:
    """What `check` and `run` must both say of one file."""

    source: str
    flags: str
    status: int
    words: str
    place: str = "m.py"


_QUANTIZED = """torch.export.export(Quantized(), inputs()).module()

import executorch.kernels.quantized

class Quantized(nn.Module):
    def forward(self, x):
        ops, grid = torch.ops.quantized_decomposed, (0.1, 0, -128, 127, torch.int8)
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid)
"""

VERDICTS = {
    "only lowered": Verdict(MODEL, "-l only_lowers", 1, "--lower_only"),
    "only lowered, as asked": Verdict(MODEL, "-l only_lowers --lower_only", 0, "lowered"),
    "ruined": Verdict(_MASKED, "-l planted_int8", 1, "quantization failed"),
    "ruined, as allowed": Verdict(_MASKED, "-l planted_int8 --min_sqnr=-9", 0, "dB"),
    "under the user's limit": Verdict(
        MODEL + METRIC, "-l planted_int8 --min_metric=-1e-6", 1, "the metric is"
    ),
    "a limit and no metric": Verdict(MODEL, "-l planted --min_metric=0", 2, "has no metric("),
    "top-1 of one score": Verdict(
        MODEL.replace("Linear(4, 3)", "Linear(4, 1)"), "-l planted --min_top1=1", 2, "each class"
    ),
    "top-1 of two outputs": Verdict(
        MODEL.replace("nn.Linear(4, 3)", "lambda x: (x + x, x * x)"),
        "-l planted --min_top1=1",
        2,
        "the model has 2",
    ),
    "a limit and no float model": Verdict(
        MODEL.replace("nn.Linear(4, 3)", _QUANTIZED), "-l planted --min_top1=1", 2, "came quantized"
    ),
    "not good enough": Verdict(MODEL, "-l planted_int8 --min_sqnr=90", 1, "quantization failed"),
    "an uninitialised buffer": Verdict(COUNTS + EXPORT, "", 1, "InitializedMutableBufferPass"),
    "a warning": Verdict(COUNTS, "-l planted", 0, "InitializedMutableBufferPass"),
    "a misspelt function": Verdict(
        MODEL.replace("more_inputs", "more_input"), "-l planted", 2, "more_inputs()"
    ),
    "a misspelt node": Verdict(MODEL + _KEEPS_OUT, "", 1, "linaer"),
    "a wrong export": Verdict(
        MODEL + EXPORT.replace("(module, inputs))", "(nn.Linear(4, 3), inputs))"),
        "",
        1,
        "output mismatch",
    ),
    "an export with a path": Verdict(
        MODEL + EXPORT.replace("inputs):", "inputs, path):") + "run = export", "", 2, "_export"
    ),
    "no model, and the name of an import": Verdict(
        MODEL.replace("def model", "def build"), "-l planted", 2, "model()", "nn.py"
    ),
    "no model": Verdict(MODEL.replace("def model", "def build"), "-l planted", 2, "model()"),
    "skipped": Verdict(
        MODEL.replace("[inputs()]", "[(torch.randn(5, 4),)]"), "-l planted", 1, "NOT CHECKED"
    ),
    "not lowered, for two threads": Verdict(
        ADDMM.replace("addmm(self.b, x, self.w, alpha=2.5)", "ops.aten.hardtanh(x, -0.5)"),
        "-l planted --threads=2",
        1,
        "lowering failed (backend)",
    ),
    "in a subfolder": Verdict(ADDMM, "-l planted", 1, "addmm_ignores_scales", "below/m.py"),
}
