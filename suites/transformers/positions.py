"""Rotary positions."""

import torch
from torch import Tensor

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired, pick
from etconform.suites.transformers.common import (
    FEATURES,
    HEADS,
    SLOTS,
    STEPS,
    Steps,
    as_index,
    in_steps,
)

_PAIRINGS = ["halves", "interleaved"]


def _frequencies(features: int) -> Tensor:
    return 10000 ** (-torch.arange(0, features, 2) / features)


def _rotated(x: Tensor, cos: Tensor, sin: Tensor, pairing: str) -> Tensor:
    """Hugging Face pairs the halves of a head. Meta's Llama pairs neighbours."""
    cos, sin = cos[:, None], sin[:, None]
    if pairing == "halves":
        a, b = x.chunk(2, -1)
        return x * torch.cat((cos, cos), -1) + torch.cat((-b, a), -1) * torch.cat((sin, sin), -1)
    a, b = x.unflatten(-1, (-1, 2)).unbind(-1)
    return torch.stack((a * cos - b * sin, a * sin + b * cos), -1).flatten(-2)


@cases(pairing=["halves"], tier=Tier.SMOKE)
@cases(pairing=["interleaved"], steps=pick(STEPS, "prefill"), tier=Tier.CORE)
@cases(pairing=_PAIRINGS, turned=[FEATURES // 2])
@cases(pairing=["halves"], steps={"far": [(4095, 2), (131070, 2)]})
def rotary(pairing: str, steps: Steps = STEPS["decode"], turned: int = FEATURES) -> Case:
    """Works out the angles in each call. Only the first `turned` features turn."""

    def model(frequencies: Tensor, x: Tensor, start: Tensor) -> Tensor:
        angles = (start + torch.arange(x.shape[1]))[:, None].float() * frequencies
        first = _rotated(x[..., :turned], angles.cos(), angles.sin(), pairing)
        return first if turned == FEATURES else torch.cat((first, x[..., turned:]), -1)

    return in_steps(Wired(model, _frequencies(turned)), steps, HEADS, FEATURES)


@cases(pairing=["interleaved"], read=["narrow"], tier=Tier.CORE)
@cases(pairing=["halves"], read=["index", "narrow"], steps=pick(STEPS, "prefill"))
def rotary_table(pairing: str, read: str, steps: Steps = STEPS["last_slot"]) -> Case:
    def model(cos: Tensor, sin: Tensor, x: Tensor, start: Tensor) -> Tensor:
        if read == "index":
            positions = start + torch.arange(x.shape[1])
            return _rotated(x, cos[positions], sin[positions], pairing)
        span = (0, as_index(start), x.shape[1])
        return _rotated(x, cos.narrow(*span), sin.narrow(*span), pairing)

    angles = torch.arange(SLOTS)[:, None] * _frequencies(FEATURES)
    return in_steps(Wired(model, angles.cos(), angles.sin()), steps, HEADS, FEATURES)
