"""How a language model's program is called: ours, or a user's, as its own metadata says."""

import contextlib
import enum
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.export import Dim

from etconform.harness.errors import BadCase
from etconform.language_models.request import FEWEST_SLOTS

# By ExecuTorch's numbers.
_INTEGERS = {3: torch.int32, 4: torch.int64}
_FLOATS = {5: torch.float16, 6: torch.float32, 15: torch.bfloat16}


class Logits(enum.Enum):
    EVERY = "[1, tokens, vocabulary]"
    LAST = "[1, vocabulary]"
    LAST_ROW = "[1, 1, vocabulary]"


@dataclass(frozen=True)
class Convention:
    """`forward(tokens, positions)` gives logits.

    Attributes:
        slots: Of the cache.
        longest: The most tokens in one call.
        every_position: Whether each token's position is given, as optimum-executorch has it, or
            only the first's, as `export_llm` has it.
        dtypes: Of the tokens, the positions and the logits.
    """

    slots: int
    longest: int
    every_position: bool = False
    logits: Logits = Logits.EVERY
    dtypes: tuple[torch.dtype, ...] = (torch.int64, torch.int64, torch.float32)

    def inputs(self, tokens: list[int], start: int) -> tuple[Tensor, Tensor]:
        end = start + (len(tokens) if self.every_position else 1)
        positions = torch.arange(start, end, dtype=self.dtypes[1])
        return torch.tensor([tokens], dtype=self.dtypes[0]), positions

    def dynamic_shapes(self) -> Any:
        if self.longest == 1:
            return None
        length = Dim("length", min=1, max=self.longest)
        return {1: length}, {0: length} if self.every_position else None


def of_program(path: Path, config: Any, context: int | None) -> Convention:
    """Raises `BadCase` if the program is not one of this model. `context` stands in for slots."""
    with _opened(path, "forward") as program:
        return _read(program, config.get_text_config(), context)


def of_encoder_decoder(path: Path, config: Any, context: int | None) -> Convention:
    """Likewise. Its `longest` is the most tokens that the encoder takes."""
    with _opened(path, "encoder", "text_decoder") as program:
        encoder, decoder = map(program.metadata, ("encoder", "text_decoder"))
        counts = [(one.num_inputs(), one.num_outputs()) for one in (encoder, decoder)]
        if counts != [(1, 1), (3, 1)] or list(decoder.input_tensor_meta(0).sizes()) != [1, 1]:
            raise BadCase("text_decoder must take one token, the encoder's output and a position")
        logits = decoder.output_tensor_meta(0)
        _check_vocabulary(logits.sizes()[-1], config)
        slots, longest = _slots(program, context), encoder.input_tensor_meta(0).sizes()[-1]
        dtypes = torch.int64, torch.int64, _FLOATS.get(logits.dtype(), torch.float64)
        return Convention(slots, longest, dtypes=dtypes)


@contextlib.contextmanager
def _opened(path: Path, *methods: str) -> Iterator[Any]:
    from executorch.runtime import Runtime

    try:
        program = Runtime.get().load_program(path)
        for name in (name for name in methods if name not in program.method_names):
            has = ", ".join(sorted(program.method_names))
            raise BadCase(f"it has no method {name}, only {has}")
        yield program
    except BadCase as error:
        raise BadCase(f"{path} does not fit: {error}") from None
    except RuntimeError as error:
        raise BadCase(f"cannot read {path} as a language model's program: {error}") from None


def _constant(program: Any, name: str) -> Any:
    return program.load_method(name).execute([])[0] if name in program.method_names else None


def _check_vocabulary(size: int, config: Any) -> None:
    if size != config.vocab_size:
        raise BadCase(f"its vocabulary has {size} tokens, the model's {config.vocab_size}")


def _slots(program: Any, context: int | None) -> int:
    names = "get_max_context_len", "get_max_seq_len"
    slots = next(filter(None, (_constant(program, name) for name in names)), context)
    if not slots:
        raise BadCase("it has no get_max_seq_len. Give the size of its cache with --context")
    if slots < max(context or 0, FEWEST_SLOTS):
        raise BadCase(f"its cache has {slots} slots, and {context or FEWEST_SLOTS} are needed")
    return slots


def _read(program: Any, config: Any, context: int | None) -> Convention:
    method = program.metadata("forward")
    if (counts := (method.num_inputs(), method.num_outputs())) != (2, 1):
        raise BadCase(
            "forward has {} inputs and {} outputs. With a KV cache in the program, it takes "
            "tokens and positions, and gives logits".format(*counts)
        )
    tensors = method.input_tensor_meta(0), method.input_tensor_meta(1), method.output_tensor_meta(0)
    # A dynamic size shows as its upper bound.
    tokens, positions, logits = (list(tensor.sizes()) for tensor in tensors)
    kinds = zip((_INTEGERS, _INTEGERS, _FLOATS), tensors, strict=True)
    dtypes = tuple(kind[tensor.dtype()] for kind, tensor in kinds if tensor.dtype() in kind)
    if len(dtypes) < 3:
        raise BadCase("forward must take integer tokens and positions, and give float logits")
    if tokens[:-1] != [1] or positions not in ([1], tokens[1:]):
        raise BadCase(f"forward takes {tokens} and {positions}, not [1, n] and [1] or [n]")
    longest = tokens[1]
    if longest > 1 and _constant(program, "enable_dynamic_shape") in (False, 0):
        raise BadCase(f"it takes exactly {longest} tokens a call, not one or any number")
    forms = {(1, 1): Logits.LAST_ROW, (1, longest): Logits.EVERY, (1,): Logits.LAST}
    if (form := forms.get(tuple(logits[:-1]))) is None:
        raise BadCase(f"forward gives {logits}, not {' or '.join(f.value for f in Logits)}")
    _check_vocabulary(logits[-1], config)
    if (layers := _constant(program, "get_n_layers")) not in (None, config.num_hidden_layers):
        raise BadCase(f"it has {layers} layers, and the model has {config.num_hidden_layers}")
    slots = _slots(program, context)
    return Convention(slots, min(longest, slots), positions != [1], form, dtypes)
