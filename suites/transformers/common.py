"""The sizes and the calls that the families share."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.authoring.tensors import Size, TensorSpec, between, tensor
from etconform.harness.case import Case

# Two groups of 32 weights, and four heads.
WIDTH, HEADS, FEATURES = 64, 4, 16
SLOTS = 12

# The number of tokens in a call: a prompt, one step of decoding, or either.
Length = int | Size
DYNAMIC = Size("tokens", 5, low=1, high=9)
ONE = {"1": 1}
ANY_LENGTH = {"dynamic": DYNAMIC}

# Each call's first position, and its number of tokens.
Steps = Sequence[tuple[int, Length]]
STEPS: dict[str, Steps] = {
    "decode": [(position, 1) for position in range(4)],
    "prefill": [(0, DYNAMIC), (5, 1), (6, 3), (9, 1)],
    "last_slot": [(0, 4), (4, 4), (SLOTS - 4, 4)],
    "second_prompt": [(0, DYNAMIC), (5, 4), (0, 2), (2, 1)],
}


def activations(*shape: Length) -> TensorSpec:
    """With no extreme values: a NaN in a cache would hide every later fault."""
    return tensor(shape, values=between(-3, 3, strict=True))


def in_steps(model: nn.Module, steps: Steps, *token: int) -> Case:
    """Calls `model(x, start)` for each step, with a batch of one and tokens of that shape."""
    first, *more = ((activations(1, n, *token), torch.tensor([start])) for start, n in steps)
    return Case(model, first, more_inputs=more)


def as_index(start: torch.Tensor) -> int:
    """A position as a symbolic integer, which slices and the custom operators need."""
    index = start[0].item()
    torch._check(index >= 0)
    torch._check(index < SLOTS)
    return index
