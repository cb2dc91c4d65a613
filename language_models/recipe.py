"""Reads how a finished program is quantized, and makes the model compute the same.

The weights are taken from the program, once they are seen to be the model's. Choosing their scales
again would take minutes, and would give other ones on another processor.
"""

import enum
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.graph import grids
from etconform.harness.stages.program_file import ProgramFile
from etconform.language_models.stored_weights import Buffers, Stored


class CacheRounding(enum.Enum):
    """What attention takes in int8, with a scale for each head of each token."""

    NONE = ""
    PAST = "the cache in 8 bits"
    ALL = "the cache and the queries in 8 bits"


@dataclass
class Recipe:
    """
    Attributes:
        schemes: How many layers are stored in each way, in words.
        strays: For each layer that has any, how many of its weights are not the model's.
        least_bytes: What its weights take, if those that were not found are float32.
    """

    schemes: Counter[str] = field(default_factory=Counter)
    cache: CacheRounding = CacheRounding.NONE
    strays: dict[str, int] = field(default_factory=dict)
    least_bytes: float = 0

    @property
    def quantizes(self) -> bool:
        return bool(self.schemes or self.cache.value)

    def __str__(self) -> str:
        parts = [scheme.format(count, "s" * (count > 1)) for scheme, count in self.schemes.items()]
        return "; ".join(filter(None, [*parts, self.cache.value]))


class DynamicLinear(nn.Linear):
    """Its input is quantized at run time, as XNNPACK does it."""

    bits: int

    def forward(self, values: Tensor) -> Tensor:
        return F.linear(in_int8(values), self.weight, self.bias)


def in_int8(values: Tensor) -> Tensor:
    return grids.rounded(values, (-1,), values.dtype)


def read_into(model: Any, files: Sequence[Path]) -> Recipe:
    """`files` are the `.pte`, and then its data files."""
    program, config = ProgramFile(files[0]), model.config.get_text_config()
    size = getattr(config, "head_dim", 0) or config.hidden_size // config.num_attention_heads
    with warnings.catch_warnings(action="ignore"):
        # PyTorch warns of bytes that cannot be written.
        of_kernels, of_delegates = (
            Buffers(held, size) for held in program.weights_by_owner(files[1:])
        )
    recipe = Recipe(cache=_cache_rounding(program.kernels(list(program.methods))))
    read = set[nn.Parameter]()
    for name, layer in model.named_modules():
        is_linear = type(layer) is nn.Linear
        if not (is_linear or isinstance(layer, nn.Embedding)):
            continue
        if not (stored := (of_delegates if is_linear else of_kernels).find(layer.weight)):
            if not is_linear and (strays := of_kernels.strays_of_floats(layer.weight)):
                recipe.strays[name] = strays
            continue
        if strays := stored.strays(layer.weight):
            recipe.strays[name] = strays
        recipe.schemes[_scheme(stored, "linear layer" if is_linear else "embedding")] += 1
        recipe.least_bytes += stored.integers.numel() * stored.bits / 8
        layer.weight = nn.Parameter(stored.values(), requires_grad=False)
        read.add(layer.weight)
        if is_linear:
            layer.__class__, layer.bits = DynamicLinear, stored.bits
    recipe.least_bytes += sum(p.nbytes for p in model.parameters() if p not in read)
    return recipe


def _cache_rounding(kernels: set[str]) -> CacheRounding:
    if any("custom_quantized_sdpa" in kernel for kernel in kernels):
        return CacheRounding.ALL
    is_rounded = any("::dequantize_per_token" in kernel for kernel in kernels)
    return CacheRounding.PAST if is_rounded else CacheRounding.NONE


def _scheme(stored: Stored, kind: str) -> str:
    _, groups, size = stored.integers.shape
    scales = f"in groups of {size}" if groups > 1 else "with a scale for each row"
    return f"{{}} {kind}{{}} in {stored.bits} bits, {scales}"
