"""What `etconform llm` was asked for. It imports no torch: only a worker loads the model."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etconform.harness.case import Case, NamedCase
from etconform.language_models.limits import CostLimits

DEFAULT_TEXT = Path(__file__).with_name("text.txt")
FEWEST_SLOTS = 4
# Budgets take seconds a call, so the verdict fills few slots unless it is asked for more.
SLOTS, SLOTS_OF_A_PROGRAM, SLOTS_ONE_AT_A_TIME = 64, 128, 12
# The most tokens in a call that is judged: the samples of one token's logits take megabytes.
LONGEST = 32


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        model: A Hugging Face name, or a folder.
        program: The user's `.pte`, then its data files. Without one, the flow lowers the model.
        context: The slots of the cache. With a `program`, how many of them the verdict fills.
        max_tokens: How much of the text the cost is measured on.
        custom_ops: Whether to export with ExecuTorch's own attention and cache operators.
        static: Whether to export for one token a call, with no dynamic shape.
        quantizes: Whether the flow does.
    """

    model: str
    text: str = field(repr=False)
    program: tuple[Path, ...] = ()
    context: int | None = None
    max_tokens: int = 2048
    custom_ops: bool = False
    static: bool = False
    quantizes: bool = False
    cost_only: bool = False
    limits: CostLimits = field(default_factory=CostLimits)

    def named_case(self) -> NamedCase:
        name = os.path.basename(os.path.abspath(self.model))
        params = {"ops": "custom"} if self.custom_ops else {}
        params |= {"shapes": "static"} if self.static else {}
        return NamedCase(f"llm/{name}", self._build, params, whole_model=True, then=self._measure)

    def _build(self) -> Case:
        from etconform.language_models import building

        return building.case(self)

    def _measure(self, *ran: Any) -> None:
        from etconform.language_models import measuring

        measuring.measure(self, *ran)
