"""Seeded weights under which a network computes at the scale of a trained one.

A library's own random weights often let the signal die, and then any backend passes.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

_Model = TypeVar("_Model", bound=nn.Module)
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)
_LAYERS = (nn.Conv1d, nn.Conv2d, nn.Linear)


@torch.no_grad()
def with_calibrated_weights(model: _Model, sample: Sequence[Any]) -> _Model:
    """Draws every weight anew, then fits each layer's scale and statistics to `sample`."""
    model.eval()
    hooks = []
    for module in model.modules():
        for name, parameter in module.named_parameters(recurse=False):
            _draw(module, name, parameter)
        if isinstance(module, _BATCH_NORMS):
            hooks.append(module.register_forward_pre_hook(_fit_statistics))
        elif isinstance(module, _LAYERS):
            hooks.append(module.register_forward_hook(_fit_scale))
    model(*sample)
    for hook in hooks:
        hook.remove()
    return model


def _draw(module: nn.Module, name: str, parameter: Tensor) -> None:
    if isinstance(module, _BATCH_NORMS) and name == "bias":
        # Centred on a ReLU's kink, each layer would magnify every error, as no trained one does.
        parameter.normal_(0.8, 0.25)
    elif "bias" in name:
        parameter.normal_(0, 0.1)
    elif name == "layer_scale":
        parameter.uniform_(0.2, 0.5)
    elif name == "logit_scale":
        parameter.fill_(1.0)
    elif parameter.dim() == 1:
        parameter.uniform_(0.6, 1.2)
    elif "weight" in name and not isinstance(module, nn.Embedding):
        # GPT-2's linear layers hold their weights transposed.
        fan_in = len(parameter) if type(module).__name__ == "Conv1D" else parameter[0].numel()
        parameter.uniform_(-1, 1).mul_((3 / fan_in) ** 0.5)
    else:
        parameter.uniform_(-0.5, 0.5)


def _fit_statistics(norm: Any, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], [0, *range(2, inputs[0].dim())], correction=0)
    norm.running_mean.copy_(mean)
    # A channel that the sample hardly stirs must not be magnified.
    norm.running_var.copy_(variance + variance.mean() / 4)


def _fit_scale(layer: Any, _: object, output: Tensor) -> Tensor:
    size = output.square().mean().sqrt()
    for parameter in layer.parameters(recurse=False):
        parameter /= size
    return output / size
