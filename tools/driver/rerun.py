"""The commands that a result offers: to run it again, and to shrink it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import options
from etconform.harness.options import Affects
from etconform.harness.result import Blame, Check, Outcome, Result, Stage
from etconform.harness.settings import Settings


def settings_of(result: Result, settings: Settings) -> Settings:
    """Those that give this result again. Its company, if it had any, must run with it."""
    settings = settings.asking_for(result.cpu)
    return replace(settings, pack=len(result.company) + 1) if result.company else settings


def command(settings: Settings, *words: str) -> str:
    return shlex.join(["etconform", *words, *options.as_flags(settings)])


def of_suites(settings: Settings, suites: Sequence[str], flow: Sequence[str], pattern: str) -> str:
    return command(settings, "run", *suites, *flow, "--tier=full", "-f", pattern)


def exactly(*case_ids: str) -> str:
    """The filter that selects these cases."""
    escaped = (re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", case_id) for case_id in case_ids)
    return "|".join(f"^{case_id}$" for case_id in escaped)


def shrink(result: Result, settings: Settings, *words: str, program: str = "etconform") -> str:
    """Nothing, if `reduce` would not meet the failure: it lowers the case anew, and alone."""
    is_noisy = result.check == Check.QUALITY or (
        result.check == Check.LIMITS and result.stage == Stage.QUANTIZE and result.model
    )
    is_unplanned = result.blame == Blame.PIPELINE and result.result == Outcome.PTE_RUN_FAIL
    is_lost = (
        is_unplanned or result.is_wrong_as_exported or result.check in (Check.LOADS, Check.NOISE)
    )
    if not result.result.failed or result.broken or result.company or is_noisy or is_lost:
        return ""
    settings = replace(settings.asking_for(result.cpu), min_sqnr=None, lower_only=False)
    flags = options.as_flags(settings.without_limits_on_quality(), Affects.RESULTS)
    return f"{program} {shlex.join(['reduce', *words, *flags])}"


def positional(path: Path | str) -> str:
    """`Path` drops a leading `./`, without which `-name` is a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)
