"""ExecuTorch's own operators for attention and caches. Their tokens come before their heads."""

import math
from typing import Any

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


def _llama() -> Any:
    # Only the cases that need the operators pay for loading them.
    from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401

    return torch.ops.llama


@cases(steps=pick(STEPS, "last_slot"), tier=Tier.CORE)
@cases(steps=pick(STEPS, "prefill"))
def update_cache(steps: Steps) -> Case:
    llama = _llama()

    def model(cache: Tensor, x: Tensor, start: Tensor) -> Tensor:
        llama.update_cache(x.contiguous(), cache, as_index(start))
        return cache * 2

    return in_steps(Wired(model, torch.zeros(1, SLOTS, 2, FEATURES)), steps, 2, FEATURES)


@cases(steps=pick(STEPS, "prefill"), tier=Tier.SMOKE)
@cases(steps=pick(STEPS, "second_prompt"), tier=Tier.CORE)
@cases(steps=pick(STEPS, "last_slot"), key_heads=[1, HEADS])
@cases(steps=pick(STEPS, "last_slot"), window=[3])
@cases(steps=pick(STEPS, "decode"), scale=[0.1])
def custom_sdpa(
    steps: Steps, key_heads: int = 2, window: int | None = None, scale: float | None = None
) -> Case:
    llama = _llama()
    heads = [HEADS, key_heads, key_heads]

    def model(keys: Tensor, values: Tensor, x: Tensor, start: Tensor) -> Tensor:
        query, key, value = (part.contiguous() for part in x.split(heads, 2))
        index = as_index(start)
        llama.update_cache(key, keys, index)
        llama.update_cache(value, values, index)
        mask = None
        if window:
            age = (start + torch.arange(x.shape[1]))[:, None] - torch.arange(SLOTS)
            mask = torch.where((age >= 0) & (age < window), 0.0, -math.inf)
        return llama.custom_sdpa(query, keys, values, index, mask, 0.0, mask is None, scale)

    caches = [torch.zeros(1, SLOTS, key_heads, FEATURES) for _ in range(2)]
    return in_steps(Wired(model, *caches), steps, sum(heads), FEATURES)
