"""One case for each model. What a recipe promises for it is in the recipe's own folder."""

import torch
from torch import Tensor, nn

from etconform.harness.authoring.families import Family, cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.models import audio, vision


@cases(tier=Tier.SMOKE)
def linear() -> Case:
    # A multiple of 32 inputs, which four-bit weights are grouped by.
    return Case(nn.Linear(64, 16), [torch.rand(4, 64)])


@cases(tier=Tier.SMOKE)
def add() -> Case:
    return Case(lambda a, b: a + b, [torch.rand(4, 16), torch.rand(4, 16)])


@cases(tier=Tier.SMOKE)
def add_mul() -> Case:
    return Case(lambda a, x, b: a @ x + b, [torch.rand(4, 4) for _ in range(3)])


class _AroundArithmetic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(32, 32), nn.Linear(32, 8)

    def forward(self, x: Tensor, added: Tensor, taken: Tensor) -> Tensor:
        return self.last(self.first(x) + added - taken)


@cases(tier=Tier.SMOKE)
def fallback() -> Case:
    return Case(_AroundArithmetic(), [torch.randn(4, 32) for _ in range(3)])


def _row(model: Family, tier: Tier = Tier.FULL) -> Family:
    return cases(tier=tier)(model.make)


ic3 = _row(vision.inception_v3)
ic4 = _row(vision.inception_v4)
mv2 = _row(vision.mobilenet_v2, Tier.CORE)
mv3 = _row(vision.mobilenet_v3_small)
resnet18 = _row(vision.resnet18, Tier.CORE)
resnet50 = _row(vision.resnet50)
vit = _row(vision.vit_b_16)
w2l = _row(audio.wav2letter, Tier.CORE)
