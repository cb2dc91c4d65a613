"""Linear layers at the sizes where kernels for grouped 4-bit weights go wrong.

They are in float, with widths that a flow can quantize in groups of 32.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired
from etconform.suites.transformers.common import ANY_LENGTH, ONE, WIDTH, Length, activations


def uneven_linear(width: int, outputs: int, bias: bool = False) -> nn.Linear:
    """Each group has a scale of its own, so a neighbour's will not do."""
    layer = nn.Linear(width, outputs, bias)
    gains = torch.empty(outputs, -(-width // 32)).uniform_(0.5, 3)
    layer.weight.data *= gains.repeat_interleave(32, 1)[:, :width]
    return layer


@cases(tier=Tier.SMOKE)
@cases(outputs=[17], bias=[True], tokens=ANY_LENGTH, tier=Tier.SMOKE)
@cases(width=[32], outputs=[1], tokens=ONE, tier=Tier.CORE)
@cases(width=[32, 96], outputs=[3, 33], tier=Tier.CORE)
@cases(outputs=[1, 15, 65], tokens=[1, 17])
@cases(outputs=[1, 7], bias=[True])
@cases(width=[40, 160, 1056])
@cases(dtype=[torch.float16, torch.bfloat16])
def linear(width: int = WIDTH, outputs: int = 16, tokens: Length = 5, bias: bool = False) -> Case:
    return Case(uneven_linear(width, outputs, bias), [activations(1, tokens, width)])


@cases(leading=[(5,)], tier=Tier.CORE)
@cases(leading=[(), (2, 3), (2, 3, 2)])
def linear_rank(leading: tuple[int, ...]) -> Case:
    return Case(uneven_linear(WIDTH, 7, bias=True), [activations(*leading, WIDTH)])


@cases(weights=["zero_group"], tier=Tier.CORE)
@cases(weights=["zero_row", "positive", "outlier"])
def linear_weights(weights: str) -> Case:
    layer = uneven_linear(WIDTH, 7)
    values = layer.weight.data
    if weights == "zero_group":
        values[2, 32:] = 0
    elif weights == "zero_row":
        values[2] = 0
    elif weights == "positive":
        values.abs_()
    else:
        values[2, 40] = 20
    return Case(layer, [activations(1, 5, WIDTH)])


@cases(tokens=["unequal"], tier=Tier.CORE)
@cases(tokens=["padded", "positive", "outlier"])
def linear_inputs(tokens: str) -> Case:
    """Each token is quantized on a grid of its own."""
    x = torch.randn(1, 5, WIDTH)
    if tokens == "unequal":
        x *= torch.logspace(-2, 2, 5)[:, None]
    elif tokens == "padded":
        x[:, 3:] = 0
    elif tokens == "positive":
        x = x.abs() + 1
    else:
        x[..., 9] *= 50
    return Case(uneven_linear(WIDTH, 7), [x])


@cases(tier=Tier.CORE)
@cases(fused=[True])
def projections(fused: bool = False) -> Case:
    """Queries, keys and values of one input."""
    sizes = [WIDTH, 16, 16]

    def model(layers: nn.ModuleList, x: Tensor) -> tuple[Tensor, ...]:
        return layers[0](x).split(sizes, -1) if fused else tuple(layer(x) for layer in layers)

    layers = nn.ModuleList(uneven_linear(WIDTH, n) for n in ([sum(sizes)] if fused else sizes))
    return Case(Wired(model, layers), [activations(1, 5, WIDTH)])


@cases(gate=["silu"], tier=Tier.SMOKE)
@cases(gate=["gelu"])
@cases(gate=["silu"], tokens=ONE)
def gated_mlp(gate: str, tokens: Length = 5) -> Case:
    def model(gating: nn.Module, up: nn.Module, down: nn.Module, x: Tensor) -> Tensor:
        opened = F.silu(gating(x)) if gate == "silu" else F.gelu(gating(x), approximate="tanh")
        return x + down(opened * up(x))

    layers = [uneven_linear(*shape) for shape in ((WIDTH, 96), (WIDTH, 96), (96, WIDTH))]
    return Case(Wired(model, *layers), [activations(1, tokens, WIDTH)])


@cases(tier=Tier.CORE)
@cases(capped=[True])
@cases(tokens=ANY_LENGTH)
def last_token_scores(capped: bool = False, tokens: Length = 5) -> Case:
    def model(head: nn.Module, x: Tensor) -> Tensor:
        scores = head(x[:, -1])
        return 3 * torch.tanh(scores / 3) if capped else scores

    x = activations(1, tokens, WIDTH)
    return Case(Wired(model, uneven_linear(WIDTH, 101)), [x], gives_scores=True)
