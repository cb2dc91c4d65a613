"""What the trained models share. The hub's client keeps what it downloads."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from etconform.harness.authoring.families import Family, cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier


class Head(nn.Module):
    """Calls a Hugging Face model with its inputs by name, and gives the fields of its output."""

    def __init__(
        self, model: Any, takes: Sequence[str], gives: Sequence[str], **fixed: Any
    ) -> None:
        super().__init__()
        self.model, self.takes, self.gives, self.fixed = model, takes, gives, fixed

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        output = self.model(**dict(zip(self.takes, inputs, strict=True)), **self.fixed)
        return tuple(output[name] for name in self.gives)


def one_at_a_time(model: nn.Module, *batches: Tensor, gives_scores: bool = True) -> Case:
    calls = zip(*(batch.split(1) for batch in batches), strict=True)
    first, *more = ([one.clone() for one in call] for call in calls)
    return Case(model, first, more_inputs=more, gives_scores=gives_scores)


def in_both_floats(make: Callable[[], Case]) -> Family:
    """Float32 is in the broad tier, which is as far as a flow that quantizes need go."""

    def case(dtype: torch.dtype = torch.float32) -> Case:
        def cast(call: Iterable[Tensor]) -> list[Tensor]:
            return [x.to(dtype) if x.is_floating_point() else x for x in call]

        made = make()
        assert isinstance(made.model, nn.Module)
        first, *more = map(cast, (made.inputs, *made.more_inputs))
        return Case(made.model.to(dtype), first, more_inputs=more, gives_scores=made.gives_scores)

    return cases(tier=Tier.BROAD)(cases(dtype=[torch.float16])(case))
