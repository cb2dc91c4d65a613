"""Mixtures of experts: choosing them for each token, and applying those chosen."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired
from etconform.suites.transformers.common import ANY_LENGTH, ONE, WIDTH, Length, activations
from etconform.suites.transformers.linears import uneven_linear

_EXPERTS = 4


def _route(scores: Tensor, gate: str = "softmax_first", chosen: int = 2) -> tuple[Tensor, Tensor]:
    """The share of each chosen expert, and its number."""
    if gate == "softmax_last":
        best, experts = scores.topk(chosen)
        return best.softmax(-1), experts
    best, experts = (scores.sigmoid() if gate == "sigmoid" else scores.softmax(-1)).topk(chosen)
    return best / best.sum(-1, keepdim=True), experts


@cases(gate=["softmax_first"], tier=Tier.SMOKE)
@cases(gate=["softmax_last", "sigmoid"])
@cases(gate=["softmax_last"], chosen=[1, _EXPERTS])
@cases(gate=["softmax_first"], tokens=ANY_LENGTH)
def routing(gate: str, chosen: int = 2, tokens: Length = 5) -> Case:
    return Case(lambda scores: _route(scores, gate, chosen), [activations(tokens, _EXPERTS)])


@cases(tier=Tier.CORE)
@cases(tokens=ONE)
def gathered_experts(tokens: Length = 5) -> Case:
    """Each token looks up its experts' weights."""

    def model(router: nn.Module, weights: Tensor, x: Tensor) -> Tensor:
        shares, experts = _route(router(x))
        return torch.einsum("te,teo->to", shares, torch.einsum("ti,teoi->teo", x, weights[experts]))

    weights = nn.Parameter(torch.randn(_EXPERTS, 7, WIDTH) / 8)
    return Case(Wired(model, uneven_linear(WIDTH, _EXPERTS), weights), [activations(tokens, WIDTH)])


@cases(spread=["scatter"], tier=Tier.CORE)
@cases(spread=["one_hot"])
def masked_experts(spread: str) -> Case:
    """Every expert runs, and those not chosen have a share of zero."""

    def model(router: nn.Module, layers: nn.ModuleList, x: Tensor) -> Tensor:
        scores = router(x)
        shares, experts = _route(scores)
        if spread == "scatter":
            shares = torch.zeros_like(scores).scatter(-1, experts, shares)
        else:
            shares = (F.one_hot(experts, _EXPERTS) * shares[..., None]).sum(1)
        return (torch.stack([layer(x) for layer in layers], 1) * shares[..., None]).sum(1)

    layers = nn.ModuleList(uneven_linear(WIDTH, 7) for _ in range(_EXPERTS))
    return Case(Wired(model, uneven_linear(WIDTH, _EXPERTS), layers), [activations(5, WIDTH)])
