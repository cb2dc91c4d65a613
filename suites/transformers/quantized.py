"""Layers as torchao leaves them, spelled out in its operators."""

import torch
import torch.nn.functional as F
from torch import Tensor

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import indices
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired
from etconform.suites.transformers.common import WIDTH, activations

_ROWS = 11


def _weights(bits: int, group: int) -> Wired:
    """A module that gives the dequantized weights."""
    import torchao.quantization  # noqa: F401

    top = 2 ** (bits - 1)

    def dequantize(values: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        return torch.ops.torchao.dequantize_affine(
            values, [1, group], scales, zeros, torch.int8, -top, top - 1
        )

    values = torch.randint(-top, top, (_ROWS, WIDTH), dtype=torch.int8)
    # Exact in bfloat16, in which kernels commonly keep them.
    scales = (torch.empty(_ROWS, WIDTH // group).uniform_(0.1, 0.5) / top).bfloat16().float()
    return Wired(dequantize, values, scales, torch.zeros(scales.shape, dtype=torch.int8))


def _per_token(x: Tensor) -> Tensor:
    ops, blocks = torch.ops.torchao, [1, 1, WIDTH]
    grid = ops.choose_qparams_affine(
        x, "ASYMMETRIC", blocks, torch.int8, -128, 127, 2.0**-23, torch.float32, torch.int8
    )
    steps = ops.quantize_affine(x, blocks, *grid, torch.int8, -128, 127)
    return ops.dequantize_affine(steps, blocks, *grid, torch.int8, -128, 127)


@cases(bits=[4], tier=Tier.CORE)
@cases(bits=[8])
def dequantized_embedding(bits: int) -> Case:
    model = Wired(lambda table, words: F.embedding(words, table()), _weights(bits, 32))
    return Case(model, [indices((1, 5), _ROWS)])


@cases(bits=[4], group=[32], tier=Tier.CORE)
@cases(bits=[4, 8], group=[WIDTH])
def dequantized_linear(bits: int, group: int) -> Case:
    model = Wired(lambda weights, x: F.linear(_per_token(x), weights()), _weights(bits, group))
    return Case(model, [activations(1, 5, WIDTH)])
