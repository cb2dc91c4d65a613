"""Speech models."""

import torch
from torch import Tensor, nn
from torch.export import Dim

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.models.weights import with_calibrated_weights

_MELS = 80


class _Conformer(nn.Module):
    """The library's own `forward` reads a length out of a tensor, which cannot be exported."""

    def __init__(self) -> None:
        import torchaudio

        super().__init__()
        self.layers = torchaudio.models.Conformer(_MELS, 4, 256, 6, 31).conformer_layers

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        padding = torch.arange(frames.shape[1]) >= lengths[:, None]
        hidden = frames.transpose(0, 1)
        for layer in self.layers:
            hidden = layer(hidden, padding)
        return hidden.transpose(0, 1)


@cases(dynamic=["length"])
@cases()
def conformer(dynamic: str | None = None) -> Case:
    def utterances(frames: int) -> list[Tensor]:
        return [torch.randn(2, frames, _MELS), torch.tensor([frames, frames * 2 // 3])]

    model = with_calibrated_weights(_Conformer(), utterances(100))
    if not dynamic:
        return Case(model, utterances(100))
    shapes = [{1: Dim("frames", min=8, max=200)}, None]
    more = [utterances(200), utterances(9)]
    return Case(model, utterances(50), dynamic_shapes=shapes, more_inputs=more)


@cases(dynamic=["batch"])
@cases(tier=Tier.CORE)
def wav2letter(dynamic: str | None = None) -> Case:
    import torchaudio

    def waveforms(batch: int) -> list[Tensor]:
        return [torch.randn(batch, 1, 8000)]

    model = with_calibrated_weights(torchaudio.models.Wav2Letter(), waveforms(2))
    if not dynamic:
        return Case(model, waveforms(1))
    shapes = [{0: Dim("batch", min=1, max=3)}]
    return Case(model, waveforms(2), dynamic_shapes=shapes, more_inputs=[waveforms(1)])


@cases()
def wavernn() -> Case:
    """Export unrolls its recurrent layers, so it makes only a few samples."""
    import torchaudio

    hop, kernel, frames = 4, 5, 7
    inputs = [torch.randn(1, 1, hop * (frames - kernel + 1)), torch.randn(1, 1, 128, frames)]
    model = torchaudio.models.WaveRNN([2, 2], 256, hop, kernel_size=kernel)
    return Case(with_calibrated_weights(model, inputs), inputs, gives_scores=True)


class _WhisperEncoder(nn.Module):
    """That of whisper-tiny, for six seconds of sound."""

    def __init__(self) -> None:
        from transformers import WhisperConfig
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        super().__init__()
        self.encoder = WhisperEncoder(WhisperConfig(max_source_positions=300))

    def forward(self, spectrogram: Tensor) -> Tensor:
        return self.encoder(spectrogram).last_hidden_state


@cases(dynamic=["batch"])
@cases()
def whisper_encoder(dynamic: str | None = None) -> Case:
    def spectrograms(batch: int) -> list[Tensor]:
        return [torch.randn(batch, _MELS, 600)]

    model = with_calibrated_weights(_WhisperEncoder(), spectrograms(1))
    if not dynamic:
        return Case(model, spectrograms(1))
    shapes = [{0: Dim("batch", min=1, max=3)}]
    return Case(model, spectrograms(2), dynamic_shapes=shapes, more_inputs=[spectrograms(1)])
