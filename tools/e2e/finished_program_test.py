"""`check --pte` holds a program to its model, with no flow named."""

from pathlib import Path

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from torch import nn
from torch.export import Dim, export

LINEAR = """
import torch

def model():
    layer = torch.nn.Linear(32, 16)
    layer.weight.data *= {gain}
    return layer

def inputs(): return (torch.randn(4, 32),)
"""


class Total(nn.Module):
    def __init__(self, keeps):
        super().__init__()
        self.total, self.keeps = nn.Buffer(torch.zeros(4)), keeps

    def forward(self, x):
        return self.total.add_(x) * 2 if self.keeps else (self.total + x) * 2


class Deep(nn.Module):
    """A fault in one of its layers is smaller than the rounding of its output."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(16, 16, dtype=torch.half) for _ in range(4))

    def forward(self, x):
        for layer in self.layers:
            x = x + layer(x) / 100
        return x


def batch(most):
    shapes = most and [{0: Dim("batch", max=most)}]
    torch.manual_seed(0)
    return export(nn.Linear(4, 4), (torch.randn(2, 4),), dynamic_shapes=shapes)


def deep(gain=1.0):
    torch.manual_seed(0)
    model = Deep()
    model.layers[2].weight.data *= gain
    return export(model, (torch.randn(4, 16).half(),))


def two_layers(width):
    """A narrower one's weights have the sizes that a quantized one's would."""
    return export(nn.Sequential(nn.Linear(8, width), nn.Linear(width, 8)), (torch.randn(2, 8),))


def blank():
    return export(nn.Linear(4, 4, bias=False), (torch.zeros(1, 4),))


def total(keeps):
    return export(Total(keeps), (torch.randn(4),))


@pytest.fixture
def check(etconform):
    def run(model, shipped, lower=None):
        torch.export.save(model, "m.pt2")
        partitioner = XnnpackPartitioner()
        edge = (
            lower(shipped) if lower else to_edge_transform_and_lower(shipped, None, [partitioner])
        )
        Path("m.pte").write_bytes(edge.to_executorch().buffer)
        return etconform("check", "m.pt2", "--pte=m.pte", "--results=r.jsonl")

    return run


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        (lambda: (batch(8), batch(None)), "dimension 0 is dynamic"),
        (lambda: (batch(8), batch(4)), "goes up to 8"),
        (lambda: (total(True), total(False)), "no kernel that writes a buffer"),
        (lambda: (blank(), blank()), "passes when it is lowered anew"),
        (lambda: (two_layers(16), two_layers(4)), "passes when it is lowered anew"),
        (lambda: (deep(), deep(1.05)), "weights have other values"),
    ],
)
def test_another_models_program_fails_and_the_backend_is_not_blamed(check, pair, words):
    ran = check(*pair())
    assert ran.status and words in ran.output, ran.output
    assert ran.results()["m"]["blame"] in ("case", "pipeline")


@pytest.mark.parametrize(("gain", "outcome"), [(1, "SKIPPED"), (-1, "QUANTIZE_FAIL")])
def test_a_quantized_program_of_a_float_model_gets_its_cost(etconform, gain, outcome):
    Path("m.py").write_text(LINEAR.format(gain=1))
    assert etconform("fix", "m.py", "-l", "xnnpack_dynamic_int8_per_channel").status == 0
    Path("m.py").write_text(LINEAR.format(gain=gain))
    ran = etconform("check", "m.py", "--pte=model.pte", "--results=r.jsonl")
    result = ran.results()["m"]
    assert (ran.status, result["result"], result["blame"]) == (1, outcome, "case"), ran.output
    assert "quantized, and the model is not" in ran.output
    assert "dB from the float model" in ran.output and (result["model"]["sqnr"] > 30) == (gain > 0)


def test_a_right_program_is_sharp(check):
    ran = check(deep(), deep())
    assert ran.status == 0 and "segments right" in ran.output and "weak" not in ran.output


def test_a_right_program_that_was_lowered_otherwise_passes(check):
    ran = check(deep(), deep(), lambda program: to_edge(program).to_backend(XnnpackPartitioner()))
    assert ran.status == 0, ran.output
