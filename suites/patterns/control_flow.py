"""Branches and loops, whose bodies are graphs of their own.

Eager wants both branches, and every turn of a loop, to agree in strides. The calls to `contiguous`
see to that for strided inputs, and leave no trace in an exported graph.
"""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan as scan_rows
from torch._higher_order_ops.while_loop import while_loop as loop_while

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import Size, between, indices, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import PICTURE, TOKENS, Wired, pick

Function = Callable[..., Any]

_FLAG = tensor((), torch.bool)

_BRANCHES: dict[str, Function] = {
    "elementwise": lambda f, g, x, p: torch.cond(p, lambda y: y + y, lambda y: y.sigmoid(), (x,)),
    "layers": lambda f, g, x, p: torch.cond(p, lambda y: f(y), lambda y: g(y).relu(), (x,)),
    "same_layer": lambda f, g, x, p: torch.cond(p, lambda y: f(y), lambda y: f(y * 10), (x,)),
    "one_is_a_copy": lambda f, g, x, p: torch.cond(p, lambda y: f(y), lambda y: y.clone(), (x,)),
    "between_layers": lambda f, g, x, p: g(
        torch.cond(p, lambda y: y.relu(), lambda y: y.tanh(), (f(x),))
    ),
    "two_outputs": lambda f, g, x, p: torch.cond(
        p, lambda y: (f(y), y * 2), lambda y: (y + 1, g(y)), (x,)
    ),
}


def _both_ways(count: int) -> list[tuple[Tensor, ...]]:
    return [tuple(map(torch.tensor, row)) for row in itertools.product((True, False), repeat=count)]


@cases(branches=pick(_BRANCHES, "elementwise"), tier=Tier.SMOKE)
@cases(branches=pick(_BRANCHES, "layers"), tier=Tier.CORE)
@cases(branches=_BRANCHES)
@cases(branches=pick(_BRANCHES, "layers between_layers"), layer=["conv2d"])
def cond(branches: Function, layer: str = "linear") -> Case:
    x = tensor(TOKENS if layer == "linear" else PICTURE)
    parts = [nn.Linear(8, 8) if layer == "linear" else nn.Conv2d(3, 3, 1) for _ in range(2)]
    model = Wired(lambda f, g, y, flag: branches(f, g, y.contiguous(), flag), *parts)
    return Case(model, [x, _FLAG], more_inputs=[(x, *p) for p in _both_ways(1)])


@cases(tier=Tier.CORE)
def cond_nested() -> Case:
    def model(layer: nn.Module, x: Tensor, outer: Tensor, inner: Tensor) -> Tensor:
        def nested(y: Tensor) -> Tensor:
            return torch.cond(inner, lambda z: layer(z), lambda z: z * z, (y + 1,))

        return torch.cond(outer, nested, lambda y: y.tanh(), (x.contiguous(),))

    x = tensor(TOKENS)
    calls = [(x, *flags) for flags in _both_ways(2)]
    return Case(Wired(model, nn.Linear(8, 8)), [x, _FLAG, _FLAG], more_inputs=calls)


@cases(tier=Tier.SMOKE)
def cond_on_values() -> Case:
    return Case(
        lambda x: torch.cond(x[0, 0, 0] > 0, lambda y: y * 2, lambda y: y.sigmoid(), (x,)),
        tensors([TOKENS]),
        more_inputs=[tensors([TOKENS], values=between(low, low + 1)) for low in (1, -2)],
    )


@cases(tier=Tier.CORE)
def cond_on_size() -> Case:
    return Case(
        lambda x: torch.cond(x.shape[0] > 4, lambda y: y * 2, lambda y: y.sigmoid(), (x,)),
        [tensor((Size("rows", 3, low=2, high=7), 8))],
    )


@cases(body=["layer"], tier=Tier.CORE)
@cases(body=["elementwise"])
def map_(body: str) -> Case:
    def model(layer: nn.Module, rows: Tensor, shift: Tensor) -> Any:
        def step(row: Tensor, by: Tensor) -> Tensor:
            return (layer(row) if body == "layer" else row) + by

        return map_rows(step, rows, shift)  # type: ignore[arg-type]

    return Case(Wired(model, nn.Linear(8, 8)), tensors([(3, 5, 8), (8,)]))


@cases(tier=Tier.CORE)
def scan() -> Case:
    def model(layer: nn.Module, start: Tensor, rows: Tensor) -> Any:
        def step(state: Tensor, row: Tensor) -> tuple[Tensor, Tensor]:
            state = torch.tanh(layer(state) + row)
            return state, state * 2

        return scan_rows(step, start.contiguous(), rows.contiguous())

    return Case(Wired(model, nn.Linear(8, 8)), tensors([(2, 8), (3, 2, 8)]))


@cases(tier=Tier.CORE)
def while_loop() -> Case:
    # A counter ends the loop: a test on the values might never end on NaN.
    def model(layer: nn.Module, x: Tensor, turns: Tensor) -> Tensor:
        start = (turns, x.contiguous())
        return loop_while(lambda n, y: n > 0, lambda n, y: (n - 1, layer(y).tanh()), start)[1]

    x = tensor(TOKENS)
    calls = [(x, torch.tensor(turns)) for turns in (0, 3)]
    return Case(Wired(model, nn.Linear(8, 8)), [x, indices((), 4)], more_inputs=calls)
