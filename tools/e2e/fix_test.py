"""`etconform fix`: from a failure to a program that is right."""

import re
from pathlib import Path

# Imported here, so that each command is a fork that has them.
import executorch.backends.xnnpack.partition.xnnpack_partitioner  # noqa: F401
import pytest

HERE = Path(__file__).absolute().parent
FAULTY = f"--plugin={HERE / 'testdata/faulty_flows.py'}"
INT8 = "xnnpack_static_int8_per_channel"

TWO_FAULTS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last, self.squash = nn.Linear(8, 8), nn.Linear(8, 4), nn.Tanh()

    def forward(self, x):
        return self.last(self.squash(self.first(x).relu()) * x.sigmoid()).mul(99).floor()

def model(): return Net()
def inputs(): return (torch.randn(3, 8),)
"""

# The mask takes the whole range of the tensor that it is added to.
MASKED = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores, self.last = nn.Linear(16, 16), nn.Linear(16, 8)

    def forward(self, x, mask):
        return self.last((self.scores(x) * 4 + mask).softmax(-1))

def model(): return Net()
def inputs(): return torch.randn(8, 16), (torch.arange(16) > 11) * -1e4
def more_inputs(): return [inputs() for _ in range(3)]
"""


def test_it_keeps_the_fewest_nodes_out_and_writes_a_program_that_passes(etconform):
    Path("net.py").write_text(TWO_FAULTS)
    ran = etconform("fix", "net.py", FAULTY, "-l", "faulty", "-o", "net.pte")
    assert ran.status == 0, ran.output
    assert 'partitioner = etconform.keep_out(partitioner, ["tanh", "floor"])' in ran.output
    assert re.search(r"tanh +aten::tanh +squash \(net.py:11\)", ran.output)
    assert re.search(r"delegated +89% +67%\npartitions +1 +2", ran.output)
    assert re.search(r"latency +\S+( ms)? +\S+ ms", ran.output)
    assert etconform("check", "net.py", "--pte=net.pte").status == 0


def test_when_nothing_helps_no_program_is_written(etconform):
    Path("m.pte").write_text("older")
    file = HERE.parents[1] / "backends/portable/faults/remainder_sign.py"
    ran = etconform("fix", str(file), "-l", "xnnpack", "-o", "m.pte")
    assert ran.status == 1 and "blamed on portable" in ran.output
    assert "No program was written" in ran.output and Path("m.pte").read_text() == "older"


def test_it_keeps_the_fewest_layers_in_float(etconform):
    Path("net.py").write_text(MASKED)
    ran = etconform("fix", "net.py", "-l", INT8, "--min_sqnr=20", "-o", "net.pte")
    assert ran.status == 0, ran.output
    assert 'quantizer = etconform.keep_in_float(quantizer, ["add"])' in ran.output
    assert re.search(r"weights quantized +100% +100%", ran.output)
    before, after = re.search(r"2 unseen input sets +(\S+) dB +(\S+) dB", ran.output).groups()
    assert float(before) < 10 and float(after) >= 20 and Path("net.pte").exists()


def test_it_goes_on_while_the_unseen_inputs_fall_short(etconform):
    """They lie far outside the calibration, so only floats will do."""
    louder = "def calibration_inputs(): return [(inputs()[0] / 100, inputs()[1] * 0)]"
    Path("net.py").write_text(MASKED + louder)
    ran = etconform("fix", "net.py", "-l", INT8, "--min_sqnr=25")
    assert ran.status == 0 and Path("model.pte").exists(), ran.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-l", "xnnpack", "-o", "net.py"], "ends in .pte"),
        (["-l", "vulkan"], "must be run to be checked"),
        (["-l", INT8, "--min_sqnr=90"], "needs two input sets"),
    ],
)
def test_wrong_use_is_refused(etconform, words, cause):
    Path("net.py").write_text(TWO_FAULTS.replace(".floor()", ""))
    ran = etconform("fix", "net.py", *words)
    assert ran.status == 2 and cause in ran.output and not Path("model.pte").exists()
