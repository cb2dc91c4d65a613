import math

import pytest
import torch
import torch.nn.functional as F

from etconform.harness.verdict import layers
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.precision import NATIVE
from etconform.harness.verdict.shadow import Shadows, WholeQuantizers


def estimated(layer, values, weight):
    shadows = Shadows(Arithmetic(NATIVE, {}))
    with shadows:
        output = layer(values * 1.1, weight)
    return shadows.read(output)


@pytest.mark.parametrize("group", [32, 640])
def test_a_large_weight_is_dequantized_as_torchao_does_it(group):
    import torchao  # noqa: F401

    integers = torch.randint(-8, 8, (1000, 640), dtype=torch.int8)
    scales = torch.rand(1000, 640 // group)
    given = integers, [1, group], scales, (scales * 3).to(torch.int8), torch.int8, -8, 7
    with WholeQuantizers(Shadows(Arithmetic(NATIVE, {}))):
        in_blocks = torch.ops.torchao.dequantize_affine.default(*given)
    assert in_blocks.equal(torch.ops.torchao.dequantize_affine.default(*given))


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30, math.inf])
@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (F.linear, [(3, 600), (700, 600)]),
        (lambda x, w: F.linear(x, w, w[:, 0]), [(3, 600), (700, 600)]),
        (lambda x, w: F.linear(x, w, x.sum().expand(700)), [(3, 600), (700, 600)]),
        (lambda x, w: F.conv2d(x, w, padding=1, groups=2), [(2, 360, 3, 3), (180, 180, 3, 3)]),
        (lambda x, w: F.conv_transpose1d(x, w, stride=2), [(1, 300, 4), (300, 300, 3)]),
    ],
)
def test_a_large_layer_gets_the_estimate_of_the_general_rule(layer, shapes, scale, monkeypatch):
    torch.manual_seed(0)
    values, weight = map(torch.randn, shapes)
    values[0] *= scale
    taken, estimate = [], layers.estimate
    monkeypatch.setattr(
        layers, "estimate", lambda *given: taken.append(estimate(*given)) or taken[-1]
    )
    quick = estimated(layer, values, weight)
    assert taken[-1]
    monkeypatch.setattr(layers, "_OPERANDS", {})
    general = estimated(layer, values, weight)
    torch.testing.assert_close(quick.center, general.center, rtol=1e-9, atol=0, equal_nan=True)
    torch.testing.assert_close(quick.noise, general.noise, rtol=1e-3, atol=0)
