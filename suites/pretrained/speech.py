"""Speech recognisers, on a voice that is synthesised here."""

import math

import torch
from torch import Tensor

from etconform.harness.case import Case
from etconform.suites.pretrained.trained import Head, in_both_floats, one_at_a_time

RATE = 16000
# Whisper starts, in English, to transcribe, with no time stamps.
PROMPT = [50258, 50259, 50359, 50363]
# In Hz: the first three formants of a, i, u and e.
_VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480)]


def vowels(seconds: int) -> Tensor:
    """Four syllables a second, at a falling pitch, over faint noise."""
    time = torch.arange(seconds * RATE) / RATE
    pitch, harmonics = 150 - 40 * time / seconds, torch.arange(1, 30)[:, None]
    formants = torch.tensor(_VOWELS)[(4 * time).long() % len(_VOWELS)].T[:, None]
    gains = (1 / (1 + ((harmonics * pitch - formants) / 80) ** 2)).sum(0) / harmonics.sqrt()
    voice = (gains * (harmonics * 2 * math.pi * pitch.cumsum(0) / RATE).sin()).sum(0)
    return 0.3 * voice * (4 * math.pi * time).sin().abs() + 0.002 * torch.randn(len(time))


@in_both_floats
def wav2vec2() -> Case:
    from transformers import AutoModelForCTC

    model = AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    voice = vowels(1)[None]
    return one_at_a_time(Head(model, ["input_values"], ["logits"]), voice / voice.std())


@in_both_floats
def whisper_tiny() -> Case:
    """On a window of 3 seconds. A benchmark has its whole 30."""
    from transformers import AutoFeatureExtractor, AutoModelForSpeechSeq2Seq

    name, frames = "openai/whisper-tiny", 150
    model = AutoModelForSpeechSeq2Seq.from_pretrained(name)
    encoder, model.config.max_source_positions = model.model.encoder, frames
    places = encoder.embed_positions.weight[:frames].clone()
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(places)
    heard = AutoFeatureExtractor.from_pretrained(name)(
        vowels(3).numpy(), sampling_rate=RATE, return_tensors="pt"
    )
    head = Head(model, ["input_features", "decoder_input_ids"], ["logits"], use_cache=False)
    return one_at_a_time(head, heard.input_features[..., : 2 * frames], torch.tensor([PROMPT]))
