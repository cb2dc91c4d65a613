"""Whisper and T5 with the methods that optimum-executorch gives them.

`text_decoder` takes one token, the encoder's output and a position. It keeps its own keys and
values in a cache, and works out those of the encoder's output on each call.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.errors import BadCase
from etconform.language_models.decoder import Cache, Place, check_and_empty

ENCODER, DECODER = "encoder", "text_decoder"


class EncoderDecoder(nn.Module):
    """It takes `model` over, and raises `BadCase` unless it computes what `model` does."""

    def __init__(self, model: Any, slots: int, heads: int, size: int, scale: float) -> None:
        super().__init__()
        self.model, self.slots, self.size, self.scale = model, slots, size, scale
        like, count = torch.empty(1, heads, 1, size), len(self.blocks())
        self.caches = nn.ModuleList(
            Cache(slots, like, like, {"scaling": scale}) for _ in range(count)
        )

    def blocks(self) -> nn.ModuleList:
        raise NotImplementedError

    def text_decoder(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        raise NotImplementedError

    def encoder(self, source: Tensor) -> Tensor:
        return self.model.get_encoder()(source).last_hidden_state

    def check(self, encoded: Tensor, tokens: list[int]) -> None:
        wanted = logits_of(self.model, encoded, tokens)
        got = [self.text_decoder(*inputs(token, encoded, at)) for at, token in enumerate(tokens)]
        check_and_empty(self, torch.cat(got, 1)[0], wanted)

    def _heads(self, *tensors: Tensor) -> list[Tensor]:
        return [tensor.unflatten(-1, (-1, self.size)).transpose(1, 2) for tensor in tensors]

    def _own(self, cache: nn.Module, place: Place, *projected: Tensor) -> Tensor:
        return cache(*self._heads(*projected), place).flatten(2)

    def _across(self, *projected: Tensor) -> Tensor:
        query, key, value = self._heads(*projected)
        mixed = F.scaled_dot_product_attention(query, key, value, scale=self.scale)
        return mixed.transpose(1, 2).flatten(2)


class Whisper(EncoderDecoder):
    def __init__(self, model: Any, slots: int) -> None:
        heads = model.config.decoder_attention_heads
        size = model.config.d_model // heads
        super().__init__(model, slots, heads, size, size**-0.5)

    def blocks(self) -> nn.ModuleList:
        return self.model.get_decoder().layers

    def text_decoder(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        decoder, place = self.model.get_decoder(), Place(position, self.slots)
        state = decoder.embed_tokens(token) + F.embedding(position, decoder.embed_positions.weight)
        for block, cache in zip(self.blocks(), self.caches, strict=True):
            own, across, x = block.self_attn, block.encoder_attn, block.self_attn_layer_norm(state)
            mixed = self._own(cache, place, own.q_proj(x), own.k_proj(x), own.v_proj(x))
            state = state + own.out_proj(mixed)
            query = across.q_proj(block.encoder_attn_layer_norm(state))
            mixed = self._across(query, across.k_proj(encoded), across.v_proj(encoded))
            state = state + across.out_proj(mixed)
            state = state + block.fc2(block.activation_fn(block.fc1(block.final_layer_norm(state))))
        return self.model.proj_out(decoder.layer_norm(state))


class T5(EncoderDecoder):
    biases: Tensor

    def __init__(self, model: Any, slots: int) -> None:
        super().__init__(model, slots, model.config.num_heads, model.config.d_kv, 1.0)
        # By the query's position, then by head and by the key's.
        biases = self.blocks()[0].layer[0].SelfAttention.compute_bias(slots, slots)[0]
        self.register_buffer("biases", biases.transpose(0, 1).contiguous(), persistent=False)

    def blocks(self) -> nn.ModuleList:
        return self.model.decoder.block

    def text_decoder(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        decoder, config = self.model.decoder, self.model.config
        place = Place(position, self.slots, self.biases.index_select(0, position).transpose(0, 1))
        state = decoder.embed_tokens(token)
        for block, cache in zip(self.blocks(), self.caches, strict=True):
            first, second, feed_forward = block.layer
            own, across, x = first.SelfAttention, second.EncDecAttention, first.layer_norm(state)
            state = state + own.o(self._own(cache, place, own.q(x), own.k(x), own.v(x)))
            query = across.q(second.layer_norm(state))
            state = state + across.o(self._across(query, across.k(encoded), across.v(encoded)))
            state = feed_forward(state)
        state = decoder.final_layer_norm(state)
        if config.scale_decoder_outputs:
            state = state * config.d_model**-0.5
        return self.model.lm_head(state)


def of(model: Any, slots: int) -> EncoderDecoder:
    if not (family := {"whisper": Whisper, "t5": T5}.get(model.config.model_type)):
        raise BadCase(f"{type(model).__name__} is an encoder-decoder other than Whisper and T5")
    return family(model, slots)


def inputs(token: int, encoded: Tensor, position: int) -> tuple[Tensor, Tensor, Tensor]:
    return torch.tensor([[token]]), encoded, torch.tensor([position])


def logits_of(model: Any, encoded: Tensor, tokens: list[int]) -> Tensor:
    """Of the model as published, after each token."""
    given = {"decoder_input_ids": torch.tensor([tokens]), "encoder_outputs": (encoded,)}
    return model(**given, use_cache=False).logits[0]


def written_by(model: Any, encoded: Tensor, most: int) -> list[int]:
    """Greedily, from the token that starts a text, until it ends the text or has written `most`."""
    tokens = [model.config.decoder_start_token_id]
    while len(tokens) <= most and model.config.eos_token_id not in tokens[1:]:
        tokens.append(int(logits_of(model, encoded, tokens)[-1].argmax()))
    return tokens
