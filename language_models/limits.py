"""The most that quantizing may cost, where the user says."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from etconform.harness.option_forms import Number
from etconform.harness.options import Affects, option
from etconform.harness.stats import LanguageStats

# In nats. Over this, quantizing has ruined a model: its perplexity is some seven times as high.
RUINED_KL = 2.0


@dataclass(frozen=True)
class CostLimits:
    # fmt: off
    max_kl: float | None = option(
        None, Affects.JUDGING, Number(float, 0, math.inf, "NATS"), "of the mean KL divergence")
    min_top1: float | None = option(
        None, Affects.JUDGING, Number(float, 0, 1, "SHARE"), "of the top-1 agreement, from 0 to 1")
    max_perplexity_ratio: float | None = option(
        None, Affects.JUDGING, Number(float, 0, math.inf, "RATIO"), "over the float model's")
    max_wer: float | None = option(
        None, Affects.JUDGING, Number(float, 0, math.inf, "RATE"),
        "of an encoder-decoder's word error rate, against the float model's text")
    # fmt: on

    def misses(self, stats: LanguageStats) -> Iterator[tuple[str, str]]:
        """The name of each limit that was missed, and by how much. NaN misses every limit."""
        if (most := self.max_kl) is not None and not stats.kl_mean <= most:
            yield "max_kl", f"the mean KL divergence is {stats.kl_mean:.4g}, over {most:g}"
        if (least := self.min_top1) is not None and not stats.top1_agreement >= least:
            yield "min_top1", f"the top-1 agreement is {stats.top1_agreement:.4g}, under {least:g}"
        ratio = stats.perplexity_ratio
        if (most := self.max_perplexity_ratio) is not None and not ratio <= most:
            yield "max_perplexity_ratio", f"the perplexity ratio is {ratio:.4g}, over {most:g}"
        rate = stats.word_error_rate
        if (most := self.max_wer) is not None and rate is not None and rate > most:
            yield "max_wer", f"the word error rate is {rate:.4g}, over {most:g}"
