"""Image models, at their own resolution. The dynamic ones run on smaller images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.export import Dim

from etconform.harness.authoring.families import Family, cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.models.weights import with_calibrated_weights

BATCH, BATCH_AND_SIZE = "batch", "batch+size"
# Most networks halve an image five times.
_STRIDE = 32
_SMALL = 3 * _STRIDE


def images(batch: int, size: int) -> Tensor:
    """Detail at every scale, as in a photograph. White noise would pool to the same features."""
    layers = (
        F.interpolate(torch.randn(batch, 3, cells, cells), size, mode="bilinear")
        for cells in (1, 3, 9, 27, size)
    )
    return torch.stack(list(layers)).sum(0) * 0.6


def image_case(model: nn.Module, size: int, dynamic: str | None, **fields: Any) -> Case:
    with_calibrated_weights(model, [images(2, size)])
    if not dynamic:
        return Case(model, [images(1, size)], **fields)
    shape = {0: Dim("batch", min=1, max=3)}
    first, *more = (2, size), (1, size)
    if dynamic == BATCH_AND_SIZE:
        shape[2] = shape[3] = _STRIDE * Dim("side", min=2, max=4)
        first, *more = (2, size), (1, 4 * _STRIDE), (3, 2 * _STRIDE)
    more_inputs = [[images(*sizes)] for sizes in more]
    return Case(model, [images(*first)], dynamic_shapes=[shape], more_inputs=more_inputs, **fields)


def from_torchvision(name: str, **options: Any) -> nn.Module:
    import torchvision

    return torchvision.models.get_model(name, weights=None, **options)


def from_timm(name: str) -> nn.Module:
    import timm

    return timm.create_model(name, pretrained=False)


def _family(
    make: Callable[[], nn.Module],
    varies: str = BATCH_AND_SIZE,
    size: int = 224,
    tier: Tier = Tier.FULL,
    gives_scores: bool = True,
) -> Family:
    @cases(dynamic=[varies])
    @cases(tier=tier)
    def family(dynamic: str | None = None) -> Case:
        return image_case(make(), _SMALL if dynamic else size, dynamic, gives_scores=gives_scores)

    return family


def _classifier(name: str, **options: Any) -> Family:
    return _family(partial(from_torchvision, name), **options)


class _Segmenter(nn.Module):
    """Gives the scores of its main and its auxiliary head."""

    def __init__(self) -> None:
        super().__init__()
        options = {"weights_backbone": None, "aux_loss": True, "num_classes": 5}
        self.model = from_torchvision("deeplabv3_mobilenet_v3_large", **options)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        return dict(self.model(image))


@cases(dynamic=[BATCH])
@cases()
def maxvit_t(dynamic: str | None = None) -> Case:
    """Its windows must divide the last feature map."""
    from torchvision.models.maxvit import MaxVit

    size = _SMALL if dynamic else 224
    widths, depths = [64, 128, 256, 512], [2, 2, 5, 2]
    small = partial(MaxVit, (size, size), 64, size // _STRIDE, widths, depths, 32, 0.0)
    model = small() if dynamic else from_torchvision("maxvit_t")
    return image_case(model, size, dynamic, gives_scores=True)


@cases(dynamic=[BATCH])
@cases()
def vit_b_16(dynamic: str | None = None) -> Case:
    size = _SMALL if dynamic else 224
    model = from_torchvision("vit_b_16", image_size=size)
    return image_case(model, size, dynamic, gives_scores=True)


_BARE = {"aux_logits": False, "init_weights": False}

alexnet = _classifier("alexnet", varies=BATCH)
convnext_small = _classifier("convnext_small")
deeplab_v3 = _family(_Segmenter, gives_scores=False)
densenet161 = _classifier("densenet161")
efficientnet_b4 = _classifier("efficientnet_b4")
efficientnet_v2_s = _classifier("efficientnet_v2_s")
googlenet = _family(partial(from_torchvision, "googlenet", **_BARE))
inception_v3 = _family(partial(from_torchvision, "inception_v3", **_BARE), BATCH, size=299)
inception_v4 = _family(partial(from_timm, "inception_v4"), BATCH, size=299)
mnasnet1_0 = _classifier("mnasnet1_0")
mobilenet_v2 = _classifier("mobilenet_v2", tier=Tier.CORE)
mobilenet_v3_small = _classifier("mobilenet_v3_small", tier=Tier.CORE)
regnet_y_1_6gf = _classifier("regnet_y_1_6gf")
resnet18 = _classifier("resnet18", tier=Tier.CORE)
resnet50 = _classifier("resnet50")
resnext50_32x4d = _classifier("resnext50_32x4d")
shufflenet_v2_x1_0 = _classifier("shufflenet_v2_x1_0")
squeezenet1_1 = _classifier("squeezenet1_1", tier=Tier.SMOKE)
swin_v2_t = _classifier("swin_v2_t", varies=BATCH)
vgg11 = _classifier("vgg11", varies=BATCH)
wide_resnet50_2 = _classifier("wide_resnet50_2")
