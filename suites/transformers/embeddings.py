"""Embedding tables: in float, for a flow to quantize, and quantized already."""

import torch
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import indices
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired
from etconform.suites.transformers.common import ANY_LENGTH, ONE, WIDTH, Length

_WORDS = 11


@cases(tier=Tier.CORE)
def tied_embedding() -> Case:
    table, head = nn.Embedding(_WORDS, WIDTH), nn.Linear(WIDTH, _WORDS, bias=False)
    head.weight = table.weight
    return Case(nn.Sequential(table, head), [indices((1, 5), _WORDS)], gives_scores=True)


@cases(bits=[4], tier=Tier.SMOKE)
@cases(bits=[8], tier=Tier.CORE)
@cases(bits=[2])
@cases(bits=[4, 8], groups=[1], tokens=ONE)
@cases(bits=[4, 8], zero_points=[True])
@cases(bits=[4], tokens=ANY_LENGTH)
def packed_embedding(
    bits: int, groups: int = 2, zero_points: bool = False, tokens: Length = 5
) -> Case:
    """ExecuTorch's own operators, which take several weights to a byte."""
    # The first defines them, and the second has their kernels.
    import executorch.exir.passes._quant_patterns_and_replacements
    import executorch.kernels.quantized  # noqa: F401

    name = "embedding_byte" if bits == 8 else f"embedding_{bits}bit"
    lookup, top = getattr(torch.ops.quantized_decomposed, name).dtype, 2 ** (bits - 1)

    def model(table: Tensor, scales: Tensor, zeros: Tensor, words: Tensor) -> Tensor:
        offsets = zeros if zero_points else None
        return lookup(table, scales, offsets, -top, top - 1, words, dtype=torch.float32)

    table = torch.randint(256, (_WORDS, WIDTH * bits // 8), dtype=torch.uint8)
    table = table.view(torch.int8) if bits == 8 else table
    scales = torch.empty(_WORDS, groups).uniform_(0.5, 3) / top
    zeros = torch.randint(-2, 3, scales.shape).float()
    return Case(Wired(model, table, scales, zeros), [indices((1, tokens), _WORDS)])
