"""Loads a model and its tokenizer from a Hugging Face name or a folder."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from etconform.harness.errors import BadCase

_FEWEST_TOKENS = 8


@dataclass(frozen=True)
class Text:
    """`opening` is the token that the tokenizer starts a text with, if any. `tokens` follow it."""

    opening: list[int]
    tokens: list[int]

    def prompt(self, length: int, skip: int = 0) -> list[int]:
        """A text that is too short is repeated."""
        repeated = self.tokens * ((skip + length) // len(self.tokens) + 1)
        return (self.opening + repeated[skip:])[:length]

    def windows(self, context: int, most: int) -> list[list[int]]:
        """The first `most` tokens, in pieces that each fit an empty cache."""
        tokens, size = self.tokens[:most], context - len(self.opening)
        pieces = (self.opening + tokens[at : at + size] for at in range(0, len(tokens), size))
        return [piece for piece in pieces if len(piece) > 1]


def model(name: str) -> Any:
    """In float32. Code that comes with a model is never run."""
    with _loading("model", name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # A decoder's own plain attention is the only one with every family's options.
        kind, attention = transformers.AutoModelForCausalLM, "eager"
        if config.is_encoder_decoder and hears(config):
            kind, attention = transformers.AutoModelForSpeechSeq2Seq, "sdpa"
        elif config.is_encoder_decoder:
            kind = transformers.AutoModelForSeq2SeqLM
        loaded, found = kind.from_pretrained(
            name,
            dtype=torch.float32,
            attn_implementation=attention,
            trust_remote_code=False,
            output_loading_info=True,
        )
    # They would be drawn at random.
    if missing := sorted(found["missing_keys"]):
        raise BadCase(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    return loaded.eval().requires_grad_(False)


def hears(config: Any) -> bool:
    return hasattr(config, "num_mel_bins")


def feature_extractor(name: str) -> Any:
    with _loading("feature extractor", name) as transformers:
        return transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)


def tokenizer(name: str) -> Any:
    with _loading("tokenizer", name) as transformers:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def tokenized(text: str, tokenizer: Any) -> Text:
    tokens = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    if len(tokens) < _FEWEST_TOKENS:
        raise BadCase(f"the text has {len(tokens)} tokens, and needs {_FEWEST_TOKENS} or more")
    return Text([t for t in tokenizer.encode("")[:1] if t == tokenizer.bos_token_id], tokens)


@contextlib.contextmanager
def _loading(part: str, name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError as error:
        raise BadCase(f"{error}. Run `pip install 'transformers>=5'`.") from None
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:
        raise BadCase(f"cannot load the {part} of {name}: {error}") from None
