"""A tiny random language model."""

from pathlib import Path

import torch
import transformers
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from etconform.language_models import source
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.decoder import Decoder

_SLOTS = 4


def save_checkpoint(folder: Path) -> None:
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    # Once, so that each fork has what it imports.
    source.tokenizer(str(folder))


def save(folder: Path) -> None:
    """With a right program of it, beside the folder."""
    save_checkpoint(folder)
    decoder = Decoder(source.model(str(folder)), Convention(_SLOTS, 1, logits=Logits.LAST), [1, 2])
    program = torch.export.export(decoder, (torch.tensor([[1]]), torch.tensor([0])))
    edge = to_edge(program, constant_methods={"get_max_seq_len": _SLOTS})
    zeroed = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["keys", "values"])])
    folder.with_suffix(".pte").write_bytes(edge.to_executorch(zeroed).buffer)
