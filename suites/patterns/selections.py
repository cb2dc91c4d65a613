"""Sizes that depend on the values, so that export knows only their bounds."""

from collections.abc import Callable

import torch
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case
from etconform.suites.patterns.steps import Wired

_Function = Callable[..., torch.Tensor]

_USERS: dict[str, _Function] = {
    "sigmoid": lambda layer, kept, x: kept.sigmoid(),
    "mul": lambda layer, kept, x: kept * x[0, :1],
    "cat": lambda layer, kept, x: torch.cat((x[0], kept)),
    "linear": lambda layer, kept, x: layer(kept[:, None]),
}


@cases(then=_USERS)
def after_selection(then: _Function) -> Case:
    """As a detector keeps its best scores, and a mixture of experts routes its tokens."""
    model = Wired(lambda layer, x, keep: then(layer, x.masked_select(keep), x), nn.Linear(1, 3))
    return Case(model, [tensor((3, 7)), tensor((3, 7), torch.bool)])
