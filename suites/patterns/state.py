"""Buffers and inputs that a call changes. Every input set runs on the state left by the last."""

import itertools

import torch
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import SIGNAL, TOKENS, Wired


@cases(start=[0], tier=Tier.SMOKE)
@cases(start=[1.5], tier=Tier.CORE)
@cases(start=[0], returns=["before", "buffer"])
@cases(start=[0], dtype=[torch.float16])
def accumulator(start: float, returns: str = "after") -> Case:
    def model(total: Tensor, x: Tensor) -> Tensor:
        before = total + 1
        total.add_(x)
        return {"before": before, "after": total + 1, "buffer": total}[returns]

    return Case(Wired(model, torch.full((2, 5), float(start))), tensors([(2, 5)]))


@cases(start=[0], tier=Tier.CORE)
@cases(start=[3])
def call_counter(start: int) -> Case:
    return Case(Wired(lambda calls, x: x * calls.add_(1), torch.tensor([start])), tensors([TOKENS]))


@cases(tier=Tier.CORE)
def recurrent_state() -> Case:
    def model(layer: nn.Module, hidden: Tensor, x: Tensor) -> Tensor:
        hidden.copy_(torch.tanh(layer(hidden) + x))
        return hidden * 2

    return Case(Wired(model, nn.Linear(8, 8), torch.zeros(2, 8)), tensors([(2, 8)]))


@cases(dilation=[1], tier=Tier.SMOKE)
@cases(dilation=[3])
def streaming_conv(dilation: int) -> Case:
    kept = 2 * dilation

    def model(layer: nn.Module, history: Tensor, x: Tensor) -> Tensor:
        window = torch.cat((history, x), -1)
        history.copy_(window[..., -kept:])
        return layer(window)

    layer = nn.Conv1d(3, 4, 3, dilation=dilation)
    return Case(Wired(model, layer, torch.zeros(2, 3, kept)), tensors([SIGNAL]))


@cases(length=[2], tier=Tier.CORE)
@cases(length=[1, 3])
@cases(length=[2], gain=[0.5])
def delay_line(length: int, gain: float = 1) -> Case:
    """Each buffer must be read before it is written. With no gain, the writes are bare copies."""

    def model(*operands: Tensor) -> Tensor:
        output = operands[0] - operands[-1]
        for older, newer in itertools.pairwise(operands):
            older.copy_(newer if gain == 1 else newer * gain)
        return output

    return Case(Wired(model, *(torch.zeros(2, 5) for _ in range(length))), tensors([(2, 5)]))


@cases(tier=Tier.CORE)
def partly_written_buffer() -> Case:
    def model(memory: Tensor, x: Tensor) -> Tensor:
        memory[:, 1:4] += x
        return memory.cumsum(1)

    return Case(Wired(model, torch.zeros(2, 5)), tensors([(2, 3)]))


@cases(write=["whole"], tier=Tier.SMOKE)
@cases(write=["slice", "after_use"])
def mutated_input(write: str) -> Case:
    def model(layer: nn.Module, x: Tensor) -> Tensor:
        if write == "after_use":
            output = layer(x)
            x.relu_()
            return output + x
        (x if write == "whole" else x[:, 1:3]).mul_(2)
        return layer(x)

    return Case(Wired(model, nn.Linear(8, 8)), tensors([TOKENS]))
