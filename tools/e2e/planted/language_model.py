"""Tiny random language models."""

import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from etconform.language_models import source
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.decoder import Decoder

PROGRAMS = Path(__file__).parents[1] / "testdata/exporters"
_SLOTS = 4


def _tokenizer() -> Any:
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def _save_seeded(model: Any, folder: Path) -> None:
    """With the same weights in every release of the libraries: stored programs hold them."""
    for name, weight in model.named_parameters():
        drawn = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.1, weight.shape)
        weight.data = torch.tensor(drawn + ("norm.weight" in name), dtype=torch.float32)
    model.save_pretrained(folder)


def save_whisper(folder: Path) -> None:
    """It hears one second at a time."""
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.WhisperConfig(
        vocab_size=256,
        d_model=32,
        num_mel_bins=8,
        max_source_positions=50,
        max_target_positions=16,
        begin_suppress_tokens=None,
        **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 1),
        decoder_start_token_id=0,
        **{f"{part}_{name}": sizes[name] for part in ("encoder", "decoder") for name in sizes},
    )
    _save_seeded(transformers.WhisperForConditionalGeneration(config), folder)
    _tokenizer().save_pretrained(folder)
    transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=1).save_pretrained(folder)
    # Once, so that each fork has what it imports.
    source.feature_extractor(str(folder))


def save_t5(folder: Path) -> None:
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=256, decoder_start_token_id=0, **sizes)
    _save_seeded(transformers.T5ForConditionalGeneration(config), folder)
    _tokenizer().save_pretrained(folder)


def save_checkpoint(folder: Path, layers: int = 1) -> None:
    _tokenizer().save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=layers,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    _save_seeded(transformers.LlamaForCausalLM(config), folder)
    # Once, so that each fork has what it imports.
    source.tokenizer(str(folder))


def save_recording(path: Path) -> None:
    """Two of Whisper's windows, in stereo, at another rate than it hears."""
    soundfile.write(path, np.sin(np.arange(66000).reshape(-1, 2) ** 1.5 / 999) / 2, 22050)


def save(folder: Path) -> None:
    """With a right program of it beside the folder, and Whisper with a quantized one."""
    save_whisper(whisper := Path(f"{folder}_whisper"))
    save_recording(whisper.with_suffix(".flac"))
    shutil.copy(PROGRAMS / "optimum_whisper.pte", whisper.with_suffix(".pte"))
    save_checkpoint(folder)
    decoder = Decoder(source.model(str(folder)), Convention(_SLOTS, 1, logits=Logits.LAST), [1, 2])
    program = torch.export.export(decoder, (torch.tensor([[1]]), torch.tensor([0])))
    edge = to_edge(program, constant_methods={"get_max_seq_len": _SLOTS})
    zeroed = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["keys", "values"])])
    folder.with_suffix(".pte").write_bytes(edge.to_executorch(zeroed).buffer)
