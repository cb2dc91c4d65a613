"""What `etconform llm` was asked for. It imports no torch: only a worker loads the model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import Case, Given, NamedCase
from etconform.harness.failure import Failure
from etconform.harness.option_forms import SWITCH, File, Number
from etconform.harness.options import Affects, option
from etconform.harness.result import Check
from etconform.language_models.limits import CostLimits

DEFAULT_TEXT = Path(__file__).with_name("text.txt")
FEWEST_SLOTS = 4
# Budgets take seconds a call, so the verdict fills few slots unless it is asked for more.
SLOTS, SLOTS_OF_A_PROGRAM, SLOTS_ONE_AT_A_TIME = 64, 128, 12
# Each such call goes through all of the encoder's output.
SLOTS_AFTER_AN_ENCODER = 6
# In tokens, of an encoder that is exported here.
LONGEST_LINE = 512
# The most tokens in a call that is judged: the samples of one token's logits take megabytes.
LONGEST = 32


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        model: A Hugging Face name, or a folder.
        text: What the `text_file` holds.
        given: The user's own program, if any. Without one, the flow lowers the model.
        quantizes: Whether the flow does. If not, a program's recipe is read from it.
        expects_a_recipe: Whether it must then have one.
    """

    model: str
    text: str = field(repr=False)
    given: Given = field(default_factory=Given)
    quantizes: bool = False
    expects_a_recipe: bool = False
    limits: CostLimits = field(default_factory=CostLimits)

    # fmt: off
    text_file: Path | None = option(
        None, Affects.LOWERING, File(), "in UTF-8 (default: a short story)", flag="text")
    audio: Path | None = option(
        None, Affects.LOWERING, File(), "for Whisper: a recording, as WAV, FLAC, Ogg or MP3")
    context: int | None = option(
        None, Affects.LOWERING, Number(int, FEWEST_SLOTS, 2**20),
        f"the cache's slots (default: {SLOTS}); with --pte, how many to judge")
    max_tokens: int = option(
        2048, Affects.JUDGING, Number(int, 2, 10**7),
        "measure the cost on at most this many tokens (default: 2048)")
    custom_ops: bool = option(
        False, Affects.LOWERING, SWITCH,
        "export with ExecuTorch's own attention and cache operators")
    static: bool = option(
        False, Affects.LOWERING, SWITCH, "export for one token a call, with no dynamic shape")
    cost_only: bool = option(
        False, Affects.JUDGING, SWITCH,
        "measure the cost and give no verdict, for a --pte that no flow's recipe matches")
    # fmt: on

    @property
    def program(self) -> tuple[Path, ...]:
        """The user's `.pte`, then its data files."""
        return (self.given.pte, *self.given.ptd) if self.given.pte else ()

    def named_case(self) -> NamedCase:
        name = os.path.basename(os.path.abspath(self.model))
        params = {"ops": "custom"} if self.custom_ops else {}
        params |= {"shapes": "static"} if self.static else {}
        checks = {Check.REFERENCE: self._check_reference, Check.LANGUAGE: self._check_language}
        if self.program and not self.quantizes:
            checks[Check.SEGMENTS] = self._follow
        case = NamedCase(f"llm/{name}", self._build, params, given=self.given, checks=checks)
        return replace(case, whole_model=True, is_users=True)

    def _build(self) -> Case:
        from etconform.language_models import building

        return building.case(self)

    def _check_reference(self, subject: Any) -> Iterable[Failure]:
        from etconform.language_models import measuring

        return measuring.check_reference(self, subject)

    def _check_language(self, subject: Any) -> Iterable[Failure]:
        from etconform.language_models import measuring

        return measuring.check_language(self, subject)

    def _follow(self, subject: Any) -> Iterable[Failure]:
        from etconform.language_models import following

        return following.check(subject)
