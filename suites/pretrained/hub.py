"""The hub's client keeps what it downloads, so a model is fetched once."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.suites.models.text import Decoder

_SENTENCES = [
    "The ferry leaves the harbour at seven, unless the wind turns to the north in the night.",
    "She added salt to the soup, tasted it again, and decided that it needed more time.",
    "A small change in the first layer of the network can move every number that follows it.",
    "When the library closed for the summer, the students met in the park behind the school.",
    "Prices rose for the third month in a row, and the bank left its rates where they were.",
    "The doctor told him to rest his knee for two weeks and to come back if the pain returned.",
]
_TOKENS, _SIDE = 16, 224


def _photographs(count: int, mean: Sequence[float], std: Sequence[float]) -> Tensor:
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


def _one_at_a_time(model: nn.Module, inputs: Tensor, gives_scores: bool = True) -> Case:
    first, *more = ([one.clone()] for one in inputs.split(1))
    return Case(model, first, more_inputs=more, gives_scores=gives_scores)


def _tokenized(name: str) -> Tensor:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    return torch.tensor(tokenizer(_SENTENCES, truncation=True, max_length=_TOKENS)["input_ids"])


class _Classifier(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> Tensor:
        return self.model(pixel_values=image).logits


class _Embedder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(input_ids=tokens).last_hidden_state.mean(1)


@cases()
def resnet18() -> Case:
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    config = model.pretrained_cfg
    return _one_at_a_time(model, _photographs(8, config["mean"], config["std"]))


@cases()
def vit_base() -> Case:
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return _one_at_a_time(_Classifier(model), _photographs(2, [0.5] * 3, [0.5] * 3))


@cases()
def minilm() -> Case:
    from transformers import AutoModel

    name = "sentence-transformers/all-MiniLM-L6-v2"
    return _one_at_a_time(_Embedder(AutoModel.from_pretrained(name)), _tokenized(name), False)


@cases()
def distilgpt2() -> Case:
    from transformers import AutoModelForCausalLM

    name = "distilbert/distilgpt2"
    return _one_at_a_time(Decoder(AutoModelForCausalLM.from_pretrained(name)), _tokenized(name))
