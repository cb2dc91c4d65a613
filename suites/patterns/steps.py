"""Steps: makers of a module for a given input shape, so that any one can follow any other."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import nn

from etconform.harness.authoring.tensors import Shape, Size, Values, tensor
from etconform.harness.case import Case

Dims = tuple[int, ...]
Step = Callable[[Dims], nn.Module]
T = TypeVar("T")

# Within each shape no two sizes are equal, before or after the default layers, so a swapped axis
# shows.
SIGNAL = (2, 3, 9)
PICTURE = (2, 3, 6, 8)
VOLUME = (2, 3, 5, 6, 7)
TOKENS = (2, 5, 8)

# For a family whose layers meet NaN and infinity in other families already.
FINITE = Values(strict=True)


class Wired(nn.Module):
    """Calls `function(*parts, *inputs)`. It owns the parts, so export and casts reach them."""

    def __init__(self, function: Callable[..., Any], *parts: nn.Module | torch.Tensor) -> None:
        super().__init__()
        self.function = function
        self.part_names = [f"part{i}" for i in range(len(parts))]
        for name, part in zip(self.part_names, parts, strict=True):
            if isinstance(part, nn.Module | nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.function(*(getattr(self, name) for name in self.part_names), *inputs, **kwargs)


def parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape))


def trained(layer: nn.Module) -> nn.Module:
    """Moves weights and statistics off the zeros and ones under which a dropped term hides."""
    with torch.no_grad():
        for name, values in (*layer.named_parameters(), *layer.named_buffers()):
            if name.endswith("running_var"):
                values.uniform_(0.25, 2)
            elif values.dim() == 1:
                values.normal_()
    return layer


def op(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Step:
    """The step `function(x, *args, **kwargs)`."""
    return lambda shape: Wired(lambda x: function(x, *args, **kwargs))


def with_constant(function: Callable[..., Any], dims: Callable[[Dims], Dims]) -> Step:
    """The step `function(constant, x)`, with the constant's shape worked out from that of x."""
    return lambda shape: Wired(function, parameter(*dims(shape)))


def conv(kind: Callable[..., nn.Module], channels: int, kernel: int | Dims, **kwargs: Any) -> Step:
    return lambda shape: kind(shape[1], channels, kernel, **kwargs)


def depthwise(shape: Dims) -> nn.Module:
    return nn.Conv2d(shape[1], shape[1], 3, padding=1, groups=shape[1])


def linear(features: int, *, bias: bool = True) -> Step:
    return lambda shape: nn.Linear(shape[-1], features, bias)


def batch_norm(shape: Dims, **kwargs: Any) -> nn.Module:
    kind = {4: nn.BatchNorm2d, 5: nn.BatchNorm3d}.get(len(shape), nn.BatchNorm1d)
    return trained(kind(shape[1], **kwargs))


def layer_norm(shape: Dims) -> nn.Module:
    return trained(nn.LayerNorm(shape[-1]))


def layers(shape: Shape, *steps: Step) -> list[nn.Module]:
    """A module for each step, sized for the output of the one before."""
    x = torch.zeros([s.example * s.multiple if isinstance(s, Size) else s for s in shape])
    made: list[nn.Module] = []
    for step in steps:
        if made:
            x = made[-1](x)
        made.append(step(tuple(x.shape)).eval())
    return made


def in_sequence(shape: Shape, *steps: Step) -> Case:
    """The case that passes one input through the steps."""
    return Case(nn.Sequential(*layers(shape, *steps)), [tensor(shape)])


def pick(table: Mapping[str, T], labels: str) -> dict[str, T]:
    """The rows of a table that `labels` names, separated by spaces."""
    return {label: table[label] for label in labels.split()}
