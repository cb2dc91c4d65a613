"""Has XNNPACK's compiler misread random layers of ResNet-18, and `compare` find them."""

import argparse
import functools
import random
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from etconform.devtools_compare import locate
from etconform.devtools_compare.comparison import Request
from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.suites.models import vision
from etconform.tools.benchmarks.misreading import misread
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_LEAST_FOUND = 0.9
_SIDE = 64

# What the compiler takes a layer's weight for.
_MISREADINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "a gain of 1.01": lambda weight: weight * 1.01,
    "a dropped channel": lambda weight: torch.cat([weight[:-1], weight[-1:] * 0]),
    "swapped channels": lambda weight: weight[[1, 0, *range(2, len(weight))]],
    "bfloat16 weights": lambda weight: weight.bfloat16().float(),
}


def _case() -> Case:
    return vision.image_case(vision.from_torchvision("resnet18"), _SIDE, dynamic=None)


def _culprit(flow: Flow, reference: Flow) -> str | None:
    request = Request(NamedCase("resnet18", _case), reference, Settings(blame=False))
    found = locate.answer(request, flow, Settings(), lambda line: None)
    return found.culprit.module if found.culprit else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    flow, reference = catalog.Flows().named(["xnnpack", "portable"], [])
    model = vision.from_torchvision("resnet18")
    layers = [name for name, layer in model.named_modules() if hasattr(layer, "weight")]
    draw, found = random.Random(args.seed), 0
    for layer in draw.sample(layers, args.faults):
        fault = draw.choice(list(_MISREADINGS))
        plant = functools.partial(misread, f"{layer}.weight", _MISREADINGS[fault])
        named = _culprit(replace(flow, prepare=plant), reference)
        found += named == layer
        print(f"{fault} in {layer}: named {named}", flush=True)
    innocent = _culprit(flow, reference)
    print(f"found {found} of {args.faults}; with no fault, named {innocent}")
    enough = found >= _LEAST_FOUND * args.faults and innocent is None
    return execution.AS_EXPECTED if enough else execution.FINDING


if __name__ == "__main__":
    app.exit_with(main)
