"""What a quantizer must annotate with care, or leave alone. Each is a float case too."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import between, tensor, tensors
from etconform.harness.case import Case
from etconform.suites.patterns.steps import (
    PICTURE,
    SIGNAL,
    TOKENS,
    Step,
    Wired,
    conv,
    in_sequence,
    pick,
)
from etconform.suites.patterns.tables import CONSUMERS

Function = Callable[..., Any]
_ARITHMETIC = {"add": torch.add, "mul": torch.mul}


@cases(operator=_ARITHMETIC, operand=["huge", "integer"])
def unobservable_operand(operator: Function, operand: str) -> Case:
    """Attention masks bring both: a scalar that no histogram can hold, and whole numbers."""

    def model(other: torch.Tensor, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        orders = ((x, other), (other, x))
        return *(operator(*o) for o in orders), *(F.relu(operator(*o)) for o in orders)

    if operand == "huge":
        return Case(Wired(model, torch.tensor(-1e20)), tensors([TOKENS]))
    return Case(model, [tensor(TOKENS[1:], torch.int64, between(-3, 3)), tensor(TOKENS)])


@cases(operator=_ARITHMETIC)
def position_arithmetic(operator: Function) -> Case:
    """Relative positions are clamped, and looked up."""

    def model(table: nn.Module, positions: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return x + table(F.relu(operator(positions, 2)))

    positions = tensor(TOKENS[:2], torch.int64, between(-4, 4, strict=True))
    return Case(Wired(model, nn.Embedding(9, 8)), [positions, tensor(TOKENS)])


@cases(operator=_ARITHMETIC)
def preactivation_residual(operator: Function) -> Case:
    """The skip connection leaves before the activation, so the two cannot be fused."""

    def model(layer: nn.Module, x: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        joined = operator(x, skip)
        return layer(F.relu(joined)) + joined

    return Case(Wired(model, nn.Conv2d(3, 3, 1)), tensors([PICTURE, PICTURE]))


@cases(shape={"conv1d": SIGNAL, "conv2d": PICTURE})
def same_padding_of_even_kernel(shape: tuple[int, ...]) -> Case:
    """It is uneven, so it becomes a pad, after the quantizer has been."""
    kind = nn.Conv1d if shape == SIGNAL else nn.Conv2d
    return in_sequence(shape, conv(kind, 4, 4, padding="same"), CONSUMERS["relu"])


@cases(then=pick(CONSUMERS, "relu"))
def grouped_upsampling(then: Step) -> Case:
    return in_sequence((2, 4, 3, 5), conv(nn.ConvTranspose2d, 6, 2, stride=2, groups=2), then)


@cases(branches=[3, 7])
def inception(branches: int) -> Case:
    """The first branch has no layer of its own, and all must end on one scale."""

    def model(stem: nn.Module, *rest: Any) -> torch.Tensor:
        *others, x = rest
        y = stem(x)
        pools = F.max_pool2d(x, 3, 1, 1), F.max_pool2d(y, 3, 1, 1)
        return torch.cat([*pools, *(F.relu(layer(y)) for layer in others)], 1)

    others = (nn.Conv2d(4, 2, 1) for _ in range(branches - 2))
    # What pools make of NaN has its own cases.
    picture = tensor(PICTURE, values=between(-3, 3, strict=True))
    return Case(Wired(model, nn.Conv2d(3, 4, 1), *others), [picture])


@cases()
@cases(dtype=[torch.bfloat16])
def classifier() -> Case:
    """It has each pattern that quantizers know, so that one can be told to leave some alone."""

    def model(stem: nn.Module, side: nn.Module, head: nn.Module, x: torch.Tensor) -> torch.Tensor:
        y = stem(x)
        y = F.relu(y + side(y))
        return head(torch.cat((F.relu(y * y), y * 0.5 + y), 1))

    stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())
    pool = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout()
    head = nn.Sequential(*pool, nn.Linear(8, 6), nn.ReLU(), nn.Linear(6, 5))
    return Case(Wired(model, stem, nn.Conv2d(4, 4, 1), head), tensors([PICTURE]))


@cases()
def channel_split() -> Case:
    """As in ShuffleNet, half of the channels go round a layer. Each slice keeps its scale."""

    def model(stem: nn.Module, branch: nn.Module, x: torch.Tensor) -> torch.Tensor:
        y = stem(x)
        return torch.cat((y[:, :2], branch(y[:, 2:])), 1)

    return Case(Wired(model, nn.Conv2d(3, 5, 1), nn.Conv2d(3, 4, 1)), tensors([PICTURE]))


@cases()
def layout_set_by_hand() -> Case:
    """Models that were tuned for a GPU convert between layers, where a backend converts too."""

    def model(first: nn.Module, second: nn.Module, third: nn.Module, x: torch.Tensor) -> Any:
        y = second(first(x).to(memory_format=torch.channels_last))
        return third(y.to(memory_format=torch.contiguous_format, copy=True))

    convs = nn.Conv2d(3, 4, 1), nn.Conv2d(4, 5, 2), nn.Conv2d(5, 3, 1)
    return Case(Wired(model, *convs), tensors([PICTURE]))
