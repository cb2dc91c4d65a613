"""Embedding bags, and `topk` of int64, fail in a pass that casts their outputs."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.name.startswith("embedding_bag") or (op.is_a("topk") and op.dtype == torch.int64)
    ),
    error="Multi output nodes",
    avoidable=False,
)


def model() -> object:
    return nn.EmbeddingBag(5, 3)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[0, 2]]),)
