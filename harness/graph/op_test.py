import pytest
import torch
from torch import nn

from etconform.harness.graph import cuts
from etconform.harness.graph.op import CONVOLUTIONS, operators
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import export_module

FORMS = {
    "exported": lambda method: method.program.graph_module,
    "decomposed": lambda method: method.program.run_decompositions().graph_module,
    "unlifted": lambda method: method.graph_module(),
}


class Named(nn.Module):
    """Its inputs have the prefixes that export gives to weights."""

    def __init__(self):
        super().__init__()
        self.parameter = nn.Parameter(torch.ones(3), requires_grad=False)
        self.buffer, self.constant = nn.Buffer(torch.ones(3)), torch.ones(3)

    def forward(self, c_0, p_1, b_2):
        inner = torch.cond(c_0.sum() > 0, lambda: p_1 / self.parameter, lambda: p_1 + 1)
        return c_0 * self.constant, b_2 - self.buffer, inner


def exported(module, *inputs):
    return export_module(module, InputSet("example", inputs), None)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_input_is_no_weight_whatever_its_name(form):
    graph = form(exported(Named(), *(torch.ones(3) for _ in range(3))))
    found = {op.name: [other.is_weight for other in op.inputs] for op in operators(graph)}
    assert [found[name] for name in ("mul", "sub", "div")] == [[False, True]] * 3


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("layer", [nn.Conv3d, nn.ConvTranspose3d])
def test_cuts_and_faults_agree_on_a_convolution(form, layer):
    [op] = operators(form(exported(layer(2, 2, 1), torch.ones(1, 2, 3, 3, 3))))
    assert op.is_a(*CONVOLUTIONS) and cuts.is_layer(op.node) and op["weight"].is_weight
