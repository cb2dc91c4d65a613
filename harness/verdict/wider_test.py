"""A call that leaves a wider bound's range makes the whole result weak."""

import pytest
import torch
from torch import nn

from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.pipeline.path import run_case
from etconform.harness.settings import Settings
from etconform.harness.verdict.precision import FLOAT16, WiderBound

BOUNDS = {"aten::sin": WiderBound("a table", input_range=(-3, 3))}
X = torch.linspace(-1, 1, 8).view(2, 4)


class Turning(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = nn.Sequential(*(nn.Linear(4, 4) for _ in range(layers)))

    def forward(self, x):
        return self.layers(x.sin())


@pytest.mark.parametrize("layers", [0, 2], ids=["whole", "in segments"])
@pytest.mark.parametrize("scale", [2, 9], ids=["inside", "outside"])
def test_a_later_call_out_of_range_makes_a_pass_weak(layers, scale):
    case = NamedCase("case", lambda: Case(Turning(layers), [X], more_inputs=[[X * scale]]))
    result = run_case(case, Flow("bounded", precision=FLOAT16, wider_bounds=BOUNDS), Settings())
    assert result.result.passed, result.error
    assert bool(result.segments) == bool(layers)
    assert result.weak == (scale > 3)
