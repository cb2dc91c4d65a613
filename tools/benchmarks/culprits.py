"""Has XNNPACK's compiler misread random layers of ResNet-18, and `compare` find them."""

import argparse
import functools
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from etconform.devtools_compare import locate
from etconform.devtools_compare.comparison import Request
from etconform.harness.case import Case, Listing
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.tools import catalog, cli, execution

_LEAST_FOUND = 0.9
_IMAGE = (1, 3, 64, 64)

# What the compiler takes a layer's weight for.
_MISREADINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "a gain of 1.01": lambda weight: weight * 1.01,
    "a dropped channel": lambda weight: torch.cat([weight[:-1], weight[-1:] * 0]),
    "swapped channels": lambda weight: weight[[1, 0, *range(2, len(weight))]],
    "bfloat16 weights": lambda weight: weight.bfloat16().float(),
}


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)]
        self.downsample = nn.Sequential(*shortcut * (stride > 1))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        y += self.downsample(x)
        return y.relu_()


def _resnet18() -> nn.Module:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    model = nn.Sequential(
        nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        *map(_Block, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 1000),
    )
    # Statistics from data keep the activations at a realistic scale.
    with torch.no_grad():
        for norm in model.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = None
                norm.weight.uniform_(0.5, 1.5)
        model(torch.randn(8, *_IMAGE[1:]))
    return model


def _case() -> Case:
    return Case(_resnet18(), [torch.randn(_IMAGE)])


@functools.cache
def _plant(layer: str, fault: str) -> None:
    """From here on, this process's compiler misreads the layer's weight."""
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend

    compile_partition, name = XnnpackBackend.preprocess, f"{layer}.weight"

    def faulty(partition: Any, specs: Any) -> Any:
        if name in partition.state_dict:
            partition.state_dict[name] = nn.Parameter(
                _MISREADINGS[fault](partition.state_dict[name])
            )
        return compile_partition(partition, specs)

    XnnpackBackend.preprocess = faulty


def _culprit(flow: Flow, reference: Flow) -> str | None:
    request = Request(Listing("resnet18", _case), reference, Settings(blame=False))
    found = locate.answer(request, flow, Settings(), lambda line: None)
    return found.culprit.module if found.culprit else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    flow, reference = catalog.Flows().named(["xnnpack", "portable"], [])
    layers = [name for name, layer in _resnet18().named_modules() if hasattr(layer, "weight")]
    draw, found = random.Random(args.seed), 0
    for layer in draw.sample(layers, args.faults):
        fault = draw.choice(list(_MISREADINGS))
        named = _culprit(replace(flow, prepare=functools.partial(_plant, layer, fault)), reference)
        found += named == layer
        print(f"{fault} in {layer}: named {named}", flush=True)
    innocent = _culprit(flow, reference)
    print(f"found {found} of {args.faults}; with no fault, named {innocent}")
    enough = found >= _LEAST_FOUND * args.faults and innocent is None
    return execution.AS_EXPECTED if enough else execution.FINDING


if __name__ == "__main__":
    cli.exit_with(main)
