"""The first blocks of trained networks, on real inputs. They come from the hub."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.suites.pretrained import text, vision


@dataclass(frozen=True)
class Trained:
    load: Callable[[], tuple[nn.Module, Tensor]]

    def make(self) -> nn.Module:
        return self.load()[0]

    def drawn(self, seed: int, dtype: torch.dtype) -> tuple[nn.Module, Tensor]:
        """The seed chooses the input."""
        module, inputs = self.load()
        return module.eval().to(dtype), inputs[seed % len(inputs)][None].to(dtype).clone()


def _resnet() -> tuple[nn.Module, Tensor]:
    case: Any = vision.resnet18.build()
    photographs = torch.cat([call[0] for call in case.more_inputs])
    return nn.Sequential(*list(case.model.children())[:6]), F.avg_pool2d(photographs, 4)


def _minilm() -> tuple[nn.Module, Tensor]:
    case: Any = text.minilm.build()
    bert = case.model.model.requires_grad_(False)
    embedded = bert.embeddings(torch.cat([call[0] for call in case.more_inputs]))
    for block in bert.encoder.layer:
        block.intermediate.intermediate_act_fn = nn.GELU()
    return nn.Sequential(*bert.encoder.layer[:2]), embedded


TRAINED = {"trained_resnet": Trained(_resnet), "trained_minilm": Trained(_minilm)}
