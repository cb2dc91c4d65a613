"""Dynamic int8 is held to the scales that the backend really uses. An outlier shows which."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.case import Case, NamedCase
from etconform.harness.faults.choices import Nodes
from etconform.harness.running import runner
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings

[FLOW] = (flow for flow in FLOWS if flow.name == "xnnpack_dynamic_int8_per_channel")
OTHER_ROWS = """
import torch

class Rest(torch.nn.Linear):
    def forward(self, x): return super().forward(x)[1:]

def model(): return Rest(64, 64)
def inputs(): return (torch.randn(16, 64).index_put_((torch.tensor(0),) * 2, torch.tensor(60.0)),)
"""


def with_an_outlier(*shape):
    x = torch.randn(shape) / 2
    x.view(-1)[7] = 30
    return (x,)


def around_gelus_turn():
    first = nn.Linear(64, 512)
    first.weight.data.normal_(0, 0.1)
    first.bias.data.fill_(-0.75)
    return Case(nn.Sequential(first, nn.GELU(), nn.Linear(512, 8)), with_an_outlier(128, 64))


def images():
    layers = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 1), nn.ConvTranspose2d(4, 4, 1)
    return Case(nn.Sequential(*layers), with_an_outlier(2, 3, 8, 8))


def image_of_bytes():
    """Every pixel lies just between two steps."""
    pixels = torch.arange(768).view(1, 3, 16, 16) * 37 % 256
    return Case(nn.Sequential(nn.Conv2d(3, 8, 3), nn.Conv2d(8, 4, 3)), (pixels / 127.5 - 1,))


def run(build, flow):
    host.set_up(flow, Settings())
    [result] = runner.run([NamedCase("case", build)], flow, Settings(blame=False))
    return result


def test_a_write_that_quantizing_loses_is_the_quantizers_fault():
    class Written(nn.Linear):
        def forward(self, x):
            x[1:3].mul_(2)
            return super().forward(x)

    result = run(lambda: Case(Written(8, 8), (torch.randn(4, 8),)), FLOW)
    assert result.signature == "quantizing changes the model, even with no rounding", result.error


def test_what_quantizing_cost_is_one_figure_and_is_the_programs(etconform):
    Path("m.py").write_text(OTHER_ROWS)
    ran = etconform("check", "m.py", "-l", FLOW.name, "--min_sqnr=30", "--results=r.jsonl")
    stats = ran.results()["m"]["model"]
    assert ran.status == 0 and stats["sqnr"] == stats["quantization_sqnr"] > 40, ran.output
    assert re.search(rf"verdict +SQNR .*\n.* pass +{stats['sqnr']:.1f} dB ", ran.output)
    etconform("report", "r.jsonl", "--markdown=r.md")
    assert f"| {stats['sqnr']:.1f} |" in Path("r.md").read_text()


@pytest.mark.parametrize(
    "flow",
    [FLOW, replace(FLOW, dynamic_grid=None), FLOW.keeping_out(Nodes(("linear",)))],
    ids=["declared", "not declared", "partly on the portable kernels"],
)
def test_a_right_program_passes(flow):
    result = run(around_gelus_turn, flow)
    assert result.result.passed and not (result.weak and flow.dynamic_grid), result.error


@pytest.mark.parametrize("build", [images, image_of_bytes])
def test_a_convolution_has_a_scale_for_each_image_or_pixel(build):
    result = run(build, FLOW)
    assert result.result.passed and not result.weak, result.error


def test_a_grid_that_is_not_the_declared_one_fails():
    assert run(around_gelus_turn, replace(FLOW, dynamic_grid=lambda layer: (0, 1))).result.failed
