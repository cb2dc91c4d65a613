"""Holds a program's logits to the float model's, token by token."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from etconform.harness.stats import LanguageStats, Written


class Score(NamedTuple):
    """Of one prediction. The losses are the negative log-likelihoods of the text's next token."""

    kl: float
    same_top: bool
    loss: float
    float_loss: float


def score(logits: Tensor, float_logits: Tensor, following: int) -> Score:
    """The divergence is that of the program from the float model, in nats."""
    ours, theirs = logits.double().log_softmax(-1), float_logits.double().log_softmax(-1)
    if ours.isnan().any():
        return Score(math.inf, False, math.inf, -float(theirs[following]))
    terms = (theirs.exp() * (theirs - ours)).where(theirs > -math.inf, 0.0)
    same_top = bool(ours.argmax() == theirs.argmax())
    losses = -float(ours[following]), -float(theirs[following])
    return Score(max(float(terms.sum()), 0.0), same_top, *losses)


def word_error_rate(written: Sequence[Written]) -> float:
    """The words to change, add or drop, as a share of the float model's."""
    from torchaudio.functional import edit_distance

    pairs = [(one.float_text.split(), one.text.split()) for one in written]
    words = sum(len(floats) for floats, _ in pairs)
    return sum(edit_distance(*pair) for pair in pairs) / max(words, 1)


def summary(scores: Iterable[Score]) -> LanguageStats:
    kl, same_top, loss, float_loss = torch.tensor(list(scores), dtype=torch.float64).T
    with np.errstate(invalid="ignore"):
        # Interpolating towards infinity gives NaN.
        tail = np.nan_to_num(np.percentile(kl, 99), nan=math.inf, posinf=math.inf)
    return LanguageStats(
        kl_mean=float(kl.mean()),
        kl_p99=float(tail),
        top1_agreement=float(same_top.mean()),
        perplexity=float(loss.mean().exp()),
        float_perplexity=float(float_loss.mean().exp()),
        perplexity_ratio=float((loss - float_loss).mean().exp()),
        kl_by_position=[float(f"{value:.4g}") for value in kl.tolist()],
    )
