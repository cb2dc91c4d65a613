"""Values and weights with several users, where a rewrite for one user harms another."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import indices, tensor, tensors, weight
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import (
    PICTURE,
    SIGNAL,
    TOKENS,
    Dims,
    Wired,
    parameter,
    pick,
    trained,
)
from etconform.suites.patterns.tables import PRODUCERS, Producer

Function = Callable[..., Any]

_MAIN = pick(PRODUCERS, "conv2d linear")

_USERS: dict[str, Function] = {
    "relu_and_output": lambda y: (y.relu(), y),
    "relu_and_add": lambda y: y.relu() + y,
    "two_clamps": lambda y: (y.relu(), F.hardtanh(y, -0.5, 0.25)),
    "both_operands": lambda y: y * y,
    "cat_with_itself": lambda y: torch.cat((y, y), 1),
    "output_twice": lambda y: (y, y),
    "output_and_view": lambda y: (y, y.flatten(1)),
    "sigmoid_and_transpose": lambda y: (y.sigmoid(), y.transpose(1, -1)),
    "delegated_and_not": lambda y: (y + 1, y.cumsum(1)),
    "centred": lambda y: y - y.mean(1, keepdim=True),
}


@cases(producer=_MAIN, users=pick(_USERS, "relu_and_output"), tier=Tier.SMOKE)
@cases(
    producer=pick(PRODUCERS, "conv2d"),
    users=pick(_USERS, "relu_and_add two_clamps output_twice delegated_and_not"),
    tier=Tier.CORE,
)
@cases(producer=_MAIN, users=_USERS)
@cases(producer=pick(PRODUCERS, "conv1d max_pool"), users=pick(_USERS, "relu_and_output"))
def several_users(producer: Producer, users: Function) -> Case:
    model = Wired(lambda layer, x: users(layer(x)), producer.step(producer.shape))
    return Case(model, tensors([producer.shape]))


_RETURNS: dict[str, Function] = {
    "input_too": lambda layer, x: (layer(x), x),
    "input_only": lambda layer, x: x,
    "input_view": lambda layer, x: (layer(x), x.flatten(1)),
    "weight_too": lambda layer, x: (layer(x), layer.weight),
}


@cases(returns=pick(_RETURNS, "input_too"), tier=Tier.SMOKE)
@cases(returns=_RETURNS)
@cases(returns=pick(_RETURNS, "input_too"), layout=["channels_last"])
def passed_through(returns: Function) -> Case:
    return Case(Wired(returns, nn.Conv2d(3, 4, 3)), tensors([PICTURE]))


def _two_uses(uses: dict[str, Function]) -> dict[str, tuple[Function, Function]]:
    return {f"{a}+{b}": (uses[a], uses[b]) for a, b in itertools.combinations(uses, 2)}


# The weights are square, so that every use fits and one packed for another goes unnoticed.
_KERNEL_USES: dict[str, Function] = {
    "conv": F.conv2d,
    "strided": lambda x, w: F.conv2d(x, w, stride=2, padding=1),
    "transposed": F.conv_transpose2d,
    "grouped": lambda x, w: F.conv2d(torch.cat((x, x.relu(), -x), 1), w, groups=3),
    "operand": lambda x, w: x[:1, :, :3, :3] * w,
}
_KERNEL_PAIRS = _two_uses(_KERNEL_USES)
_KERNEL_PAIRS["transposed+conv"] = _KERNEL_PAIRS["conv+transposed"][::-1]

_MATRIX_USES: dict[str, Function] = {
    "linear": F.linear,
    "matmul": torch.matmul,
    "transposed": lambda x, w: x @ w.t(),
    "left_matmul": lambda x, w: w @ x.t(),
    "operand": lambda x, w: x.unsqueeze(1) + w,
    "conv": lambda x, w: F.conv2d(x[:, :, None, None], w[:, :, None, None]),
}
_MATRIX_PAIRS = _two_uses(_MATRIX_USES)


def _sharing(uses: tuple[Function, Function], apart: bool, shape: Dims, shared: Dims) -> Case:
    first, second = uses

    def model(x: torch.Tensor, y: torch.Tensor, w: torch.Tensor) -> Any:
        if not apart:
            return first(x, w), second(y * 10, w)
        # The second use waits for a rare operator, which puts it in another partition.
        early = first(x, w)
        return early, second(y * 10 + early.atan().amax(), w)

    return Case(model, [tensor(shape), tensor(shape), weight(tensor(shared))])


@cases(uses=pick(_KERNEL_PAIRS, "conv+transposed"), tier=Tier.SMOKE)
@cases(uses=pick(_KERNEL_PAIRS, "conv+strided conv+operand transposed+conv"), tier=Tier.CORE)
@cases(uses=_KERNEL_PAIRS)
@cases(uses=pick(_KERNEL_PAIRS, "conv+strided conv+transposed"), apart=[True])
def shared_kernel(uses: tuple[Function, Function], apart: bool = False) -> Case:
    return _sharing(uses, apart, PICTURE, (3, 3, 3, 3))


@cases(uses=pick(_MATRIX_PAIRS, "linear+matmul"), tier=Tier.SMOKE)
@cases(uses=pick(_MATRIX_PAIRS, "linear+transposed linear+operand linear+conv"), tier=Tier.CORE)
@cases(uses=_MATRIX_PAIRS)
@cases(uses=pick(_MATRIX_PAIRS, "linear+matmul linear+operand"), apart=[True])
@cases(uses=pick(_MATRIX_PAIRS, "linear+operand"), dtype=[torch.float16])
def shared_matrix(uses: tuple[Function, Function], apart: bool = False) -> Case:
    return _sharing(uses, apart, (3, 8), (8, 8))


@cases(use=pick(_MATRIX_USES, "linear"), tier=Tier.CORE)
@cases(use=pick(_MATRIX_USES, "matmul operand"))
def tied_embedding(use: Function) -> Case:
    return Case(
        lambda tokens, w: use(F.embedding(tokens, w), w), [indices((5,), 8), weight(tensor((8, 8)))]
    )


# Layers whose output has the shape of their input, by a function of whether they have a bias.
_REPEATABLE: dict[str, tuple[Dims, Callable[[bool], nn.Module]]] = {
    "linear": (TOKENS, lambda bias: nn.Linear(8, 8, bias)),
    "conv1d": (SIGNAL, lambda bias: nn.Conv1d(3, 3, 3, padding=1, bias=bias)),
    "conv2d": (PICTURE, lambda bias: nn.Conv2d(3, 3, 3, padding=1, bias=bias)),
    "depthwise": (PICTURE, lambda bias: nn.Conv2d(3, 3, 3, padding=1, groups=3, bias=bias)),
    "transposed": (PICTURE, lambda bias: nn.ConvTranspose2d(3, 3, 3, padding=1, bias=bias)),
    "layer_norm": (TOKENS, lambda bias: trained(nn.LayerNorm(8, bias=bias))),
}


@cases(layer=["linear", "conv2d"], gain=[10], bias=[True], tier=Tier.SMOKE)
@cases(layer=["linear", "conv2d"], gain=[0.1, 10], bias=[True, False], tier=Tier.CORE)
@cases(layer=["conv1d", "depthwise", "transposed"], gain=[10], bias=[True], tier=Tier.CORE)
@cases(layer=["linear", "conv2d"], gain=[10], side_by_side=[True], tier=Tier.CORE)
@cases(layer=list(_REPEATABLE))
@cases(layer=["linear"], gain=[10], dtype=[torch.float16])
def applied_twice(
    layer: str, gain: float = 1, bias: bool = True, side_by_side: bool = False
) -> Case:
    """The gain gives the two uses different scales under quantization."""
    shape, make = _REPEATABLE[layer]

    def model(f: nn.Module, x: torch.Tensor) -> Any:
        if side_by_side:
            return f(x), f(x * gain)
        return f(f(x) if gain == 1 else f(x) * gain)

    return Case(Wired(model, make(bias)), tensors([shape]))


_BIAS_USES: dict[str, Function] = {
    "scales_output": lambda f, b, x: f(x) * b,
    "shifts_input": lambda f, b, x: f(x + b),
    "undelegated": lambda f, b, x: torch.atan2(f(x), b),
}


@cases(layer=["linear", "conv2d"], use=pick(_BIAS_USES, "scales_output"), tier=Tier.SMOKE)
@cases(layer=["linear", "conv2d"], use=_BIAS_USES)
def bias_as_operand(layer: str, use: Function) -> Case:
    # Channels and width are equal, so the bias broadcasts as it is, with no view in between.
    shape = TOKENS if layer == "linear" else (2, 3, 5, 3)
    model = Wired(lambda f, x: use(f, f.bias, x), _REPEATABLE[layer][1](True))
    return Case(model, tensors([shape]))


@cases(layer=["linear"], shared=["weight", "bias"], tier=Tier.CORE)
@cases(layer=["conv2d"], shared=["weight", "bias"])
@cases(layer=["linear", "conv2d"], shared=["weight"], by=["value"])
def tied_layers(layer: str, shared: str, by: str = "identity") -> Case:
    """Equal values count too: constants are deduplicated, and packed ones cached, by content."""
    shape, make = _REPEATABLE[layer]
    first, second = make(True), make(True)
    tied = getattr(first, shared)
    setattr(second, shared, tied if by == "identity" else nn.Parameter(tied.detach().clone()))
    return Case(Wired(lambda f, g, x: g(f(x) * 10), first, second), tensors([shape]))


@cases(bias=[(1,)], tier=Tier.CORE)
@cases(bias=[(), (8,)])
def broadcast_bias_of_two_layers(bias: Dims) -> Case:
    model = Wired(
        lambda v, w, b, x: F.linear(F.linear(x, v, b).relu(), w, b),
        parameter(8, 6),
        parameter(8, 8),
        parameter(*bias),
    )
    return Case(model, tensors([(3, 6)]))
