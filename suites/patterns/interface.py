"""How a program is called: the order, nesting and kinds of its inputs, outputs and methods."""

from typing import Any

import torch
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import TOKENS, Wired

# Inputs here are alike in shape, so only the values show that two were swapped.
_X = tensor(TOKENS)


class _Keywords(nn.Module):
    def forward(self, x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
        return x * gain - shift


@cases(order={"reversed": ("shift", "gain")}, tier=Tier.SMOKE)
@cases(order={"declared": ("gain", "shift")})
def keyword_inputs(order: tuple[str, ...]) -> Case:
    return Case(_Keywords(), [_X], dict.fromkeys(order, _X))


@cases(tier=Tier.CORE)
def nested_inputs() -> Case:
    return Case(
        lambda pair, named: (pair[0] - pair[1]) * named["z"] + named["a"][0],
        [(_X, _X), {"z": _X, "a": [_X]}],
    )


@cases(tier=Tier.SMOKE)
def nested_outputs() -> Case:
    return Case(lambda a, b: {"z": a - b, "a": [a * b, (b.relu(), a + 1)]}, [_X, _X])


@cases(tier=Tier.CORE)
def mixed_outputs() -> Case:
    return Case(lambda x: (x > 0, x * 2, x.argmax(-1), x.sum()), [_X])


@cases(unused=[0], tier=Tier.CORE)
@cases(unused=[2])
def unused_input(unused: int) -> Case:
    return Case(lambda *xs: torch.sub(*xs[:unused], *xs[unused + 1 :]), [_X] * 3)


@cases(count=[17], tier=Tier.CORE)
def many_inputs_and_outputs(count: int) -> Case:
    return Case(
        lambda *xs: [xs[i] - xs[i - 1] for i in reversed(range(count))], tensors([(2, 3)] * count)
    )


@cases(value=[2.5], tier=Tier.CORE)
@cases(value=[3, True])
def scalar_input(value: float) -> Case:
    return Case(lambda a, scalar, b: a * scalar - b, [_X, value, _X])


class _Coder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(8, 3)
        self.decoder = nn.Linear(3, 8)

    def forward(self, x: Tensor) -> Tensor:
        return self.decode(self.encode(x))

    def encode(self, x: Tensor) -> Tensor:
        return self.encoder(x).relu()

    def decode(self, code: Tensor) -> Tensor:
        return self.decoder(code)

    def decode_tied(self, code: Tensor) -> Tensor:
        return code @ self.encoder.weight


@cases(methods={"halves": ("encode", "decode")}, tier=Tier.CORE)
@cases(methods={"tied": ("decode_tied",)})
def several_methods(methods: tuple[str, ...]) -> Case:
    inputs = {name: [tensor((4, 8 if name == "encode" else 3))] for name in methods}
    return Case(_Coder(), [_X], methods=inputs)


@cases(tier=Tier.CORE)
def constant_output() -> Case:
    def model(layer: nn.Module, table: Tensor, x: Tensor) -> Any:
        return layer(x), layer(table)

    return Case(Wired(model, nn.Linear(8, 3), torch.randn(4, 8)), [_X])
