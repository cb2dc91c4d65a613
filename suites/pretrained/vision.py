"""Convolutional and transformer networks, and a detector."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from etconform.harness.case import Case
from etconform.suites.pretrained.trained import Head, in_both_floats, one_at_a_time

_SIDE = 224
_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_PIXELS = ["pixel_values"]


def photographs(count: int, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """Crops of scikit-learn's two samples, by danielbuechele and vultilion (CC BY 2.0)."""
    from sklearn.datasets import load_sample_images

    photos = [torch.tensor(p).permute(2, 0, 1)[None] / 255 for p in load_sample_images().images]
    crops = []
    for number in range(count):
        side, top, left = (
            int(torch.randint(*span, ())) for span in ((280, 380), (0, 48), (0, 260))
        )
        crop = photos[number % 2][..., top : top + side, left : left + side]
        crops.append(F.interpolate(crop, _SIDE, mode="bilinear", antialias=True))
    centred = torch.cat(crops) - torch.tensor(mean)[:, None, None]
    return (centred / torch.tensor(std)[:, None, None]).contiguous()


@in_both_floats
def resnet18() -> Case:
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return one_at_a_time(model, photographs(8, *_IMAGENET))


@in_both_floats
def vit_base() -> Case:
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return one_at_a_time(Head(model, _PIXELS, ["logits"]), photographs(1, [0.5] * 3, [0.5] * 3))


@in_both_floats
def dinov2_small() -> Case:
    from transformers import AutoModel

    model = Head(AutoModel.from_pretrained("facebook/dinov2-small"), _PIXELS, ["pooler_output"])
    return one_at_a_time(model, photographs(1, *_IMAGENET), gives_scores=False)


@in_both_floats
def detr() -> Case:
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return one_at_a_time(Head(model, _PIXELS, ["logits", "pred_boxes"]), photographs(1, *_IMAGENET))
