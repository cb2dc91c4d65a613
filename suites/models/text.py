"""Language models."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.models.weights import with_calibrated_weights

_WORDS, _LONGEST = 2000, 64
_TWO_LAYERS = {
    "vocab_size": _WORDS,
    "num_hidden_layers": 2,
    "hidden_size": 128,
    "intermediate_size": 352,
    "num_attention_heads": 4,
    "head_dim": 64,
}


class Encoder(nn.Module):
    """Gives a BERT's hidden states, and its pooled one."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(input_ids=tokens, attention_mask=mask)
        return output.last_hidden_state, output.pooler_output


class Decoder(nn.Module):
    """Gives a language model's scores for a whole text, with no cache."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(input_ids=tokens, use_cache=False).logits


class _CachedDecoder(nn.Module):
    """Keeps its keys and values in buffers, from one call to the next."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, config = model, model.config
        shape = (1, config.num_key_value_heads, _LONGEST, config.head_dim)
        for number in range(config.num_hidden_layers):
            self.register_buffer(f"keys{number}", torch.zeros(shape))
            self.register_buffer(f"values{number}", torch.zeros(shape))

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        from transformers import Cache, StaticLayer

        # Made for each call: export would take the tensors of a kept one for constants.
        # A sliding layer counts tokens in Python, so a window is left to the mask.
        count = self.model.config.num_hidden_layers
        cache = Cache(layers=[StaticLayer(max_cache_len=_LONGEST) for _ in range(count)])
        for number, layer in enumerate(cache.layers):
            layer.keys, layer.values = (getattr(self, f"{n}{number}") for n in ("keys", "values"))
            layer.cumulative_length = positions[0].clone()
            layer.device, layer.is_initialized = tokens.device, True
        return self.model(input_ids=tokens, past_key_values=cache, use_cache=True).logits


def _tokens(batch: int, length: int) -> Tensor:
    return torch.randint(_WORDS, (batch, length))


@cases(dynamic=["length"])
@cases(tier=Tier.SMOKE)
def bert(dynamic: str | None = None) -> Case:
    """The shape of BERT-Mini. The second text of each pair is padded."""
    from transformers import BertConfig, BertModel

    def texts(length: int) -> list[Tensor]:
        mask = torch.arange(length) < torch.tensor([[length], [length * 2 // 3]])
        return [_tokens(2, length), mask.long()]

    shape = {"hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4}
    config = BertConfig(vocab_size=_WORDS, intermediate_size=1024, **shape)
    model = with_calibrated_weights(Encoder(BertModel(config)), texts(32))
    if not dynamic:
        return Case(model, texts(32))
    shapes = [{1: Dim("length", min=2, max=_LONGEST)}] * 2
    return Case(model, texts(16), dynamic_shapes=shapes, more_inputs=[texts(_LONGEST), texts(3)])


@cases(dynamic=["length"])
@cases()
def gpt2(dynamic: str | None = None) -> Case:
    """The smallest GPT-2, with a short vocabulary."""
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(vocab_size=_WORDS, bos_token_id=0, eos_token_id=0)
    model = with_calibrated_weights(Decoder(GPT2LMHeadModel(config)), [_tokens(1, 32)])
    if not dynamic:
        return Case(model, [_tokens(1, 32)], gives_scores=True)
    shapes = [{1: Dim("length", min=2, max=_LONGEST)}]
    more = [[_tokens(1, _LONGEST)], [_tokens(1, 3)]]
    return Case(model, [_tokens(1, 16)], {}, shapes, more, gives_scores=True)


@cases(dynamic=["length"])
@cases(tier=Tier.CORE)
def llama(dynamic: str | None = None) -> Case:
    from transformers import LlamaConfig, LlamaForCausalLM

    shape = {"hidden_size": 256, "num_hidden_layers": 4, "intermediate_size": 704}
    config = LlamaConfig(vocab_size=_WORDS, num_attention_heads=8, num_key_value_heads=2, **shape)
    return _in_steps(LlamaForCausalLM(config), dynamic)


@cases(dynamic=["length"])
@cases()
def qwen3(dynamic: str | None = None) -> Case:
    """Its queries and keys are normalized, and its embedding is its last layer's weight."""
    from transformers import Qwen3Config, Qwen3ForCausalLM

    config = Qwen3Config(num_key_value_heads=2, tie_word_embeddings=True, **_TWO_LAYERS)
    return _in_steps(Qwen3ForCausalLM(config), dynamic)


@cases(dynamic=["length"])
@cases()
def gemma3(dynamic: str | None = None) -> Case:
    """Its first layer sees a window of four tokens, and its second sees them all."""
    from transformers import Gemma3ForCausalLM, Gemma3TextConfig

    attention = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 4}
    config = Gemma3TextConfig(num_key_value_heads=1, **attention, **_TWO_LAYERS)
    return _in_steps(Gemma3ForCausalLM(config), dynamic)


def _in_steps(model: nn.Module, dynamic: str | None) -> Case:
    """Six steps on one cache: of a token each, or of a prompt and then of one or more."""
    decoder = with_calibrated_weights(Decoder(model), [_tokens(1, 32)])
    lengths = [7, 1, 1, 4, 1, 1] if dynamic else [1] * 6
    places = torch.arange(sum(lengths)).split(lengths)
    first, *more = ([_tokens(1, len(positions)), positions.clone()] for positions in places)
    length = Dim("length", min=1, max=_LONGEST // 2)
    shapes = [{1: length}, {0: length}] if dynamic else None
    return Case(_CachedDecoder(decoder.model), first, {}, shapes, more, gives_scores=True)
