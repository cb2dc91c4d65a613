"""Operators that write to an input or to a buffer."""

import torch

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import NONZERO, Shape, indices, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import Operator


@cases(op=["add_"], tier=Tier.CORE)
@cases(op=["mul_", "div_", "copy_"])
@cases(op=["add_", "copy_"], other=[(5,)])
@cases(op=["add_"], dtype=[torch.float16, torch.int32])
@cases(op=["add_"], layout=["channels_last"])
@cases(op=["add_"], batch=["dynamic"])
def inplace_binary(op: str, other: Shape = IMAGE) -> Case:
    return Case(lambda x, y: -getattr(x, op)(y), tensors([IMAGE, other], values=NONZERO))


@cases(op=["relu_", "sigmoid_", "zero_"])
def inplace_unary(op: str) -> Case:
    return Case(lambda x: getattr(x, op)() + 1, [tensor(IMAGE)])


@cases(step=[1, 2])
def inplace_slice(step: int) -> Case:
    def model(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        x[:, 1 : 1 + 3 * step : step] = y
        return x + 1

    return Case(model, tensors([(4, 7), (4, 3)]))


class _Stateful(torch.nn.Module):
    """Calls `update` with its buffer and the inputs, and returns a value computed from both."""

    state: torch.Tensor

    def __init__(self, update: Operator, initial: float) -> None:
        super().__init__()
        self.update = update
        self.register_buffer("state", torch.full((4, 5), initial))

    def forward(self, x: torch.Tensor, *more: torch.Tensor) -> torch.Tensor:
        before = self.state + x
        self.update(self.state, x, *more)
        return before + self.state


UPDATES: dict[str, Operator] = {
    "add": lambda state, x: state.add_(x),
    "copy": lambda state, x: state.copy_(x),
    "decay": lambda state, x: state.mul_(0.5).add_(x),
    "shift": lambda state, x: state.copy_(torch.cat([state[1:], x[None]])),
    "row": lambda state, x: state[2].copy_(x),
}


@cases(update={"add": UPDATES["add"]}, tier=Tier.CORE)
@cases(update=UPDATES)
@cases(update=UPDATES, initial=[1.5])
@cases(update={"add": UPDATES["add"]}, dtype=[torch.float16])
def buffer(update: Operator, initial: float = 0.0) -> Case:
    return Case(_Stateful(update, initial), [tensor((5,))])


@cases(initial=[0.0, 1.5])
def buffer_index_put(initial: float) -> Case:
    model = _Stateful(lambda state, x, row: state.index_put_((row,), x), initial)
    return Case(model, [tensor((1, 5)), indices((1,), 4)])


class _DelayLine(torch.nn.Module):
    """Each call moves every buffer's value into the next, and the input into the first."""

    def __init__(self, length: int) -> None:
        super().__init__()
        for i in range(length):
            self.register_buffer(f"stage{i}", torch.zeros(3, 5))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        stages = [x, *self.buffers()]
        result = stages[-1] - x
        for i in reversed(range(1, len(stages))):
            stages[i].copy_(stages[i - 1])
        return result


@cases(length=[2, 3])
def buffer_chain(length: int) -> Case:
    return Case(_DelayLine(length), [tensor((3, 5))])


class _LeftAsByDefault(torch.nn.Module):
    """Flows save a buffer's first value, unless it has this name."""

    def __init__(self) -> None:
        super().__init__()
        self.uninitialized = torch.nn.Buffer(torch.full((4, 5), 1.5))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.uninitialized.add_(x) * 2


@cases()
def buffer_uninitialized() -> Case:
    return Case(_LeftAsByDefault(), [tensor((4, 5))])
