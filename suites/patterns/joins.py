"""Concatenations, which tie together the ranges and dtypes of all that they join."""

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensors
from etconform.harness.case import Case
from etconform.suites.patterns.steps import FINITE, PICTURE, Step, Wired, layers, op, pick
from etconform.suites.patterns.tables import PRODUCERS

# A quantized backend may run these on the integers, so both their ends need the same scale.
_MOVES: dict[str, Step] = {
    "tokens": op(lambda x: x.flatten(2).transpose(1, 2)),
    "transpose": op(torch.transpose, 1, 3),
    "permute": op(torch.permute, (0, 2, 3, 1)),
    "movedim": op(torch.movedim, 1, -1),
    "reshape": op(lambda x: x.reshape(2, -1, 6)),
    "slice": op(lambda x: x[..., 1:4]),
    "pad": op(F.pad, (1, 2)),
    "max_pool": op(F.max_pool2d, 2),
}


@cases(move=_MOVES, other=["constant"])
@cases(move=pick(_MOVES, "tokens permute"), other=["input"])
@cases(move=pick(_MOVES, "tokens"), other=["constant"], other_first=[False])
def joined_after_move(move: Step, other: str, other_first: bool = True) -> Case:
    """A layer's output is moved, and joined to values of a wider range, as a class token is."""
    body = nn.Sequential(*layers(PICTURE, PRODUCERS["conv2d"].step, move))
    token = 4 * torch.randn_like(body(torch.zeros(PICTURE))[:, :1])

    def join(f: nn.Module, extra: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return torch.cat((extra, f(x)) if other_first else (f(x), extra), 1)

    if other == "constant":
        return Case(Wired(join, body, nn.Parameter(token)), tensors([PICTURE], values=FINITE))
    return Case(Wired(join, body), tensors([tuple(token.shape), PICTURE], values=FINITE))


@cases(count=[6, 11], dtype=[torch.float16])
@cases(count=[6, 11], from_layers=[True])
@cases(count=[6], from_layers=[True], dtype=[torch.float16])
def many_joined(count: int, from_layers: bool = False) -> Case:
    """More parts than a backend's kernel takes, so that it must join them in steps."""
    widths = [1 + i % 3 for i in range(count)]
    if not from_layers:
        shapes = [(2, width, 4, 5) for width in widths]
        return Case(lambda *parts: torch.cat(parts, 1), tensors(shapes))
    branches = nn.ModuleList(nn.Conv2d(3, width, 2) for width in widths)
    model = Wired(lambda fs, x: torch.cat([f(x) for f in fs], 1), branches)
    return Case(model, tensors([PICTURE], values=FINITE))
