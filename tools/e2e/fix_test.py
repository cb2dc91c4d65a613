"""`etconform fix`: from a failure to a program that is right."""

import re
import textwrap
from pathlib import Path

# Imported here, so that each command is a fork that has them.
import executorch.backends.xnnpack.partition.xnnpack_partitioner  # noqa: F401
import pytest

HERE = Path(__file__).absolute().parent
FAULTY = f"--plugin={HERE / 'testdata/faulty_flows.py'}"
INT8 = "xnnpack_static_int8_per_channel"
QUICK = ("--explore=off", "--minutes=0.001")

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
SCORED = (
    MASKED.replace("return Net()", "torch.manual_seed(0); return Net()")
    + """
def calibration_inputs(): torch.manual_seed(1); return more_inputs()
def metric(got, expected): return -(got - expected).abs().max()
"""
)
SOFTMAX = """
import torch
from torch import nn

def model(): torch.manual_seed(0); return nn.Sequential(nn.Conv2d(16, 16, 3), nn.Softmax(-1))
def inputs(): return (torch.randn(1, 16, 32, 32),)
"""
# Its backend fails only with both operators. The pool has less work, and its kernel sleeps.
TWO_REPAIRS = """
import dataclasses, time, torch
from torch import nn
from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.executor import PythonRuntime

def spoil(edge):
    graph = edge.exported_program().graph
    if not any("aten" in str(node.target) for node in graph.nodes):
        raise RuntimeError("a pool cannot be fused with a clamp")
    return edge

class Sleepy(PythonRuntime):
    def load(self, program):
        loaded, pause = super().load(program), 0.2 * (b"avg_pool" in program.path.read_bytes())
        return lambda *call: time.sleep(pause) or loaded(*call)

def flow(): return dataclasses.replace(FLOWS[0], transform=spoil, executor=Sleepy())
def model(): return nn.Sequential(nn.ReLU(), nn.AvgPool2d(2))
def inputs(): return (torch.randn(1, 2, 9, 9),)
"""
QUANTIZING = """
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xq
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

quantizer = xq.XNNPACKQuantizer().set_global(xq.get_symmetric_quantization_config(True))
{lines}
module = prepare_pt2e(torch.export.export(module, inputs()).module(), quantizer)
for call in calibration_inputs():
    module(*call)
module = convert_pt2e(module)
"""
STOCK = """
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower

module, partitioner = model().eval(), XnnpackPartitioner()
{quantizing}
{lines}
program = torch.export.export(module, inputs())
data = to_edge_transform_and_lower(program, partitioner=[partitioner]).to_executorch().buffer
"""


def test_it_keeps_the_fewest_nodes_out_and_writes_a_program_that_passes(etconform):
    Path("net.py").write_text(TWO_FAULTS)
    ran = etconform("fix", "net.py", FAULTY, "-l", "faulty", "-o", "net.pte")
    assert ran.status == 0, ran.output
    assert 'del partitioner.target_partitioner_configs["tanh.default"]' in ran.output
    assert re.search(r"tanh +aten::tanh +squash \(net.py:11\)", ran.output)
    assert re.search(r"delegated +99% +95%\npartitions +1 +2", ran.output)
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
    assert 'in_float = ["add"]' in ran.output and "import etconform" not in ran.output
    assert re.search(r"weights quantized +100% +100%", ran.output)
    before, after = re.search(r"2 unseen input sets +(\S+) dB +(\S+) dB", ran.output).groups()
    assert float(before) < 10 and float(after) >= 20 and Path("net.pte").exists()


def script_of(ran):
    return textwrap.dedent(re.search(r"export script:\n(.*?)\n\n", ran.output, re.DOTALL)[1])


def test_its_lines_give_the_same_program_with_stock_executorch(etconform):
    Path("net.py").write_text(SOFTMAX)
    ran = etconform("fix", "net.py", "-l", "xnnpack", *QUICK, "-o", "net.pte")
    assert "etconform" not in script_of(ran), ran.output
    exec(SOFTMAX + STOCK.format(quantizing="", lines=script_of(ran)), names := {})
    assert names["data"] == Path("net.pte").read_bytes()


def test_one_node_of_several_alike_needs_our_own_lines(etconform):
    Path("net.py").write_text(SOFTMAX.replace("Sequential(", "Sequential(nn.Softmax(-1), "))
    ran = etconform("fix", "net.py", "-l", "xnnpack", *QUICK)
    assert 'etconform.keep_out(partitioner, ["softmax_1"])' in script_of(ran), ran.output


def test_it_aims_at_the_users_metric_in_lines_of_stock_executorch(etconform):
    Path("net.py").write_text(SCORED)
    ran = etconform("fix", "net.py", "-l", INT8, "--min_sqnr=-99", "--min_metric=-0.05")
    assert ran.status == 0 and "the metric is" in ran.output, ran.output
    before, after = re.search(r"worst metric +(\S+) +(\S+)", ran.output).groups()
    assert float(before) < -0.05 <= float(after)
    quantizing = QUANTIZING.format(lines=script_of(ran))
    exec(SCORED + STOCK.format(quantizing=quantizing, lines=""), names := {})
    assert names["data"] == Path("model.pte").read_bytes()


def test_of_two_repairs_it_takes_the_faster(etconform):
    Path("net.py").write_text(TWO_REPAIRS)
    ran = etconform("fix", "net.py", "--explore=off")
    assert ran.status == 0 and "Keep 1 node out of the delegate:\n  relu " in ran.output, ran.output
    assert "Keeping out avg_pool2d mends it too" in ran.output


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
