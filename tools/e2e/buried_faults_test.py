"""Shrinks real faults of XNNPACK and the portable kernels, each buried in a larger model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

BURIED = """
import torch
from torch import nn
from torch.nn import functional as F

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c, self.d = (nn.Linear(8, 8) for _ in range(4))
        self.conv, self.other = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 1)
        self.matrix, self.row = nn.Parameter(torch.randn(8, 8)), nn.Parameter(torch.randn(8))

    def forward(self, x):
        y = self.a(torch.tanh(self.other(x)) + x).sigmoid() * 3
        y = torch.cat([y[:, :2], F.gelu(y[:, 2:])], 1) - 1
        y = {fault}
        z = self.b(F.hardswish(y)).abs() + y
        return self.c(torch.cumsum(z, -1) / 4).relu().mean(-1)

def model(): return Model()
def inputs(): return (torch.randn(2, 4, 6, 8),)
"""

FAULTS = {
    "softmax_axis": ("self.conv(y).softmax(-1)", "OUTPUT_MISMATCH_FAIL"),
    "addmm_alpha": (
        "torch.addmm(self.row, y.reshape(-1, 8), self.matrix, alpha=2)",
        "OUTPUT_MISMATCH_FAIL",
    ),
    "fractional_scale": (
        "F.interpolate(y, scale_factor=(1.3, 1.0), mode='bilinear')",
        "OUTPUT_MISMATCH_FAIL",
    ),
    "bias_used_twice": ("self.d(y) * self.d.bias", "CRASH"),
    "unbatched_pool": ("F.max_pool2d(y[0], (2, 1))", "LOWER_FAIL"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_buried_fault_shrinks_to_a_script(etconform, name):
    fault, outcome = FAULTS[name]
    Path("big.py").write_text(BURIED.format(fault=fault))
    ran = etconform("reduce", "big.py", "-l", "xnnpack", "-o", "small.py", "-j1")
    assert ran.status == 0, ran.output
    sizes = [tuple(map(int, pair)) for pair in re.findall(r"(\d+) operators?, (\d+)", ran.output)]
    assert sizes[0][0] >= 20 and sizes[-1][0] <= 4 and sizes[-1][1] < sizes[0][1] / 4, ran.output
    assert etconform("check", "small.py", "-l", "xnnpack", "--results=r.jsonl").status == 1
    assert ran.results()["small"]["result"] == outcome
    text = Path("small.py").read_text()
    assert "executorch 1." in text and "etconform" not in text
    if name in ("softmax_axis", "unbatched_pool"):
        alone = subprocess.run([sys.executable, "small.py"], capture_output=True, text=True)
        complaint = (
            "Tensor-likes are not close" if name == "softmax_axis" else "non-NHWC compatible"
        )
        assert alone.returncode == 1 and complaint in alone.stderr, alone.stderr
