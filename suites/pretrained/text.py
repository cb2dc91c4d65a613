"""Text encoders, a reranker, a decoder and an encoder-decoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from etconform.harness.case import Case
from etconform.suites.models.text import Decoder
from etconform.suites.pretrained.trained import Head, in_both_floats, one_at_a_time

_SENTENCES = [
    "The ferry leaves the harbour at seven, unless the wind turns to the north in the night.",
    "She added salt to the soup, tasted it again, and decided that it needed more time.",
    "A small change in the first layer of the network can move every number that follows it.",
    "When the library closed for the summer, the students met in the park behind the school.",
    "Prices rose for the third month in a row, and the bank left its rates where they were.",
    "The doctor told him to rest his knee for two weeks and to come back if the pain returned.",
]
_TOKENS = 16
_MASKED = "input_ids", "attention_mask"


def _tokenized(name: str, *texts: Sequence[str], length: int = _TOKENS) -> Any:
    from transformers import AutoTokenizer

    fitted = {"truncation": True, "padding": "max_length", "max_length": length}
    return AutoTokenizer.from_pretrained(name)(*texts, **fitted, return_tensors="pt")


class _Embedder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(input_ids=tokens).last_hidden_state.mean(1)


@in_both_floats
def minilm() -> Case:
    from transformers import AutoModel

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokens = _tokenized(name, _SENTENCES).input_ids
    return one_at_a_time(_Embedder(AutoModel.from_pretrained(name)), tokens, gives_scores=False)


@in_both_floats
def e5_small() -> Case:
    """Padded, as an app with a fixed length has it."""
    from transformers import AutoModel

    name = "intfloat/e5-small-v2"
    model = Head(AutoModel.from_pretrained(name), _MASKED, ["last_hidden_state"])
    texts = _tokenized(name, [f"passage: {text}" for text in _SENTENCES[:2]], length=32)
    return one_at_a_time(model, *map(texts.get, _MASKED), gives_scores=False)


@in_both_floats
def distilbert_sentiment() -> Case:
    from transformers import AutoModelForSequenceClassification

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = Head(AutoModelForSequenceClassification.from_pretrained(name), _MASKED, ["logits"])
    return one_at_a_time(model, *map(_tokenized(name, _SENTENCES[:3], length=24).get, _MASKED))


@in_both_floats
def reranker() -> Case:
    from transformers import AutoModelForSequenceClassification

    name, takes = "cross-encoder/ms-marco-MiniLM-L6-v2", [*_MASKED, "token_type_ids"]
    model = Head(AutoModelForSequenceClassification.from_pretrained(name), takes, ["logits"])
    pairs = _tokenized(name, ["When does the ferry leave?"] * 3, _SENTENCES[:3], length=32)
    return one_at_a_time(model, *map(pairs.get, takes), gives_scores=False)


@in_both_floats
def distilgpt2() -> Case:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    texts = AutoTokenizer.from_pretrained(name)(_SENTENCES, truncation=True, max_length=_TOKENS)
    model = Decoder(AutoModelForCausalLM.from_pretrained(name))
    return one_at_a_time(model, torch.tensor(texts.input_ids))


@in_both_floats
def t5_small() -> Case:
    from transformers import AutoModelForSeq2SeqLM

    name, takes = "google-t5/t5-small", ["input_ids", "decoder_input_ids"]
    model = AutoModelForSeq2SeqLM.from_pretrained(name)
    texts = [f"translate English to German: {text}" for text in _SENTENCES[:2]]
    tokens = _tokenized(name, texts, length=24).input_ids
    written = model.generate(tokens, min_new_tokens=7, max_new_tokens=7, do_sample=False)
    return one_at_a_time(Head(model, takes, ["logits"], use_cache=False), tokens, written)
