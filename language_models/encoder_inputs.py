"""What an encoder is given: each line of a text, or each window of a recording."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from etconform.harness.errors import BadCase
from etconform.language_models import source
from etconform.language_models.request import Request

_TASK = "translate English to German: "
# A dynamic size of 1 is not exported.
FEWEST_TOKENS = 2


def of(request: Request, config: Any, longest: int) -> Iterator[Tensor]:
    """There is at least one. `longest` is the most tokens that the encoder takes."""
    if not source.hears(config):
        return _lines(request, longest)
    if request.text_file or not request.audio:
        raise BadCase(f"{request.model} hears speech. Give a recording with --audio, and no --text")
    return _windows(request.audio, source.feature_extractor(request.model))


def _lines(request: Request, longest: int) -> Iterator[Tensor]:
    lines, tokenizer = request.text.splitlines(), source.tokenizer(request.model)
    if not request.text_file:
        lines = [_TASK + one for one in re.split(r"(?<=\.) ", " ".join(request.text.split()))]
    tokens = {
        n: tokenizer.encode(line.strip(), verbose=False)
        for n, line in enumerate(lines, 1)
        if line.strip()
    }
    if not tokens:
        raise BadCase(f"{request.text_file} has no text")
    for number, line in tokens.items():
        if request.text_file and not FEWEST_TOKENS <= len(line) <= longest:
            takes = f"the encoder takes from {FEWEST_TOKENS} to {longest}"
            raise BadCase(
                f"line {number} of {request.text_file} has {len(line)} tokens, and {takes}"
            )
    return (torch.tensor([line[:longest]]) for line in tokens.values())


def _windows(path: Path, extractor: Any) -> Iterator[Tensor]:
    try:
        import soundfile
        from scipy.signal import resample_poly
    except ImportError as error:
        raise BadCase(f"{error}. In etconform's checkout, run `pip install '.[models]'`.") from None
    try:
        sound = soundfile.SoundFile(path)
    except (soundfile.LibsndfileError, TypeError) as error:
        cause = getattr(error, "error_string", error)
        raise BadCase(f"cannot read {path} as WAV, FLAC, Ogg or MP3: {cause}") from None
    with sound:
        if not sound.frames:
            raise BadCase(f"{path} has no sound")
        length, rate = int(extractor.chunk_length * sound.samplerate), extractor.sampling_rate
        for block in sound.blocks(length, dtype="float32", always_2d=True):
            if not np.isfinite(block).all():
                raise BadCase(f"{path} has samples that are NaN or infinite")
            mono = resample_poly(block.mean(1), rate, sound.samplerate)
            yield extractor(mono, sampling_rate=rate, return_tensors="pt").input_features
