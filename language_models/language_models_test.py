import math

import pytest
import torch
import transformers

from etconform.harness.errors import BadCase
from etconform.language_models import cost, steps
from etconform.language_models.convention import Convention
from etconform.language_models.decoder import CustomCache, Decoder
from etconform.language_models.limits import CostLimits
from etconform.language_models.source import Text

CONVENTION, TOKENS = Convention(slots=8, longest=7), [3, 1, 4, 1, 5, 9, 2, 6]


def model(family, **more):
    sizes = {"vocab_size": 16, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    config = transformers.AutoConfig.for_model(
        family, initializer_range=0.3, **sizes, **heads, **more
    )
    torch.manual_seed(0)
    made = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    return made.eval().requires_grad_(False)


@pytest.mark.parametrize(
    ("family", "more"),
    [
        ("llama", {}),
        ("qwen3", {}),
        ("gemma2", {"sliding_window": 3, "attn_logit_softcapping": 0.5}),
        ("gemma3_text", {"sliding_window": 3}),
    ],
)
def test_the_decoder_is_the_model_whatever_its_cache_held(family, more):
    original = model(family, **more)
    wanted = original(input_ids=torch.tensor([TOKENS])).logits
    decoder = Decoder(original, CONVENTION, TOKENS)
    for buffer in decoder.caches.buffers():
        buffer.fill_(math.nan)
    pieces = [(0, 4), (4, 5), (5, 7), (7, 8)]
    got = [decoder(*CONVENTION.inputs(TOKENS[start:end], start)) for start, end in pieces]
    torch.testing.assert_close(torch.cat(got, 1), wanted, atol=1e-4, rtol=1e-4)


def test_a_model_that_mixes_tokens_in_another_way_is_refused():
    with pytest.raises(BadCase, match="Lfm2ForCausalLM does not run on a plain static KV cache"):
        Decoder(model("lfm2", layer_types=["conv", "full_attention"]), CONVENTION, TOKENS)


def test_the_custom_operators_are_not_given_a_window_that_they_would_ignore():
    with pytest.raises(BadCase, match="no window"):
        Decoder(model("gemma3_text", sliding_window=3), CONVENTION, TOKENS, CustomCache)


@pytest.mark.parametrize(("slots", "longest"), [(4, 1), (4, 3), (12, 1), (128, 2), (128, 127)])
def test_the_steps_fill_each_slot_before_they_read_it(slots, longest):
    calls = list(steps.judged(Text([0], TOKENS), slots, longest, is_whole_cache=True))
    names = [call.name for call in calls]
    assert len(set(names)) == len(names) and f"last_slot@{slots - 1}" in names
    end = 0
    for call in calls:
        assert call.start in (0, end) and 0 < len(call.tokens) <= longest
        end = call.start + len(call.tokens)


def test_each_window_opens_as_a_text_does():
    assert Text([0], TOKENS).windows(4, most=7) == [[0, 3, 1, 4], [0, 1, 5, 9], [0, 2]]


def test_the_figures_are_those_of_their_definitions():
    floats, programs = torch.tensor([0.75, 0.25]).log(), torch.tensor([0.4, 0.6]).log() + 7
    stats = cost.summary([cost.score(programs, floats, 0), cost.score(floats, floats, 1)])
    kl = 0.75 * math.log(0.75 / 0.4) + 0.25 * math.log(0.25 / 0.6)
    assert (stats.kl_mean, stats.kl_p99) == pytest.approx((kl / 2, kl * 0.99), rel=1e-5)
    assert stats.top1_agreement == 0.5
    assert stats.perplexity == pytest.approx((0.4 * 0.25) ** -0.5, rel=1e-5)
    assert stats.perplexity_ratio == pytest.approx((0.75 / 0.4) ** 0.5, rel=1e-5)
    assert not list(CostLimits(kl, 0.5, 1.4).misses(stats))
    assert len(list(CostLimits(kl / 3, 0.6, 1.3).misses(stats))) == 3


def test_logits_of_nan_miss_every_limit():
    stats = cost.summary([cost.score(torch.full([2], math.nan), torch.zeros(2), 0)] * 2)
    assert stats.kl_p99 == math.inf
    assert len(list(CostLimits(1e9, 0.1, 1e9).misses(stats))) == 3
