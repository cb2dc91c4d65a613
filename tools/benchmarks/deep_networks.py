"""Ten networks of different families: deep, but narrow enough to lower in a second or two.

Each defines its modules in the order in which they run, and shares none.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from etconform.suites.models.weights import with_calibrated_weights
from etconform.tools.benchmarks.deep_trained import TRAINED, Trained

_Activation = Callable[[], nn.Module] | None
_CLASSES, _TOKENS, _WIDTH, _HEADS = 32, 16, 32, 2


def _conv(
    inputs: int,
    outputs: int,
    size: int = 3,
    activation: _Activation = nn.ReLU,
    stride: int = 1,
    groups: int = 1,
    norm: bool = False,
) -> nn.Sequential:
    layers: list[nn.Module] = [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=not norm)
    ]
    if norm:
        layers.append(nn.BatchNorm2d(outputs))
    if activation:
        layers.append(activation())
    return nn.Sequential(*layers)


def _classifier(inputs: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, _CLASSES))


def _mlp(width: int, hidden: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), activation, nn.Linear(hidden, width))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Gated(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(x)


class _Joined(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, super().forward(x)], 1)


class _Branches(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self], 1)


class _Transposed(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


class _Attention(nn.Module):
    def __init__(self, causal: bool) -> None:
        super().__init__()
        self.qkv = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.out = nn.Linear(_WIDTH, _WIDTH)
        mask = torch.full((_TOKENS, _TOKENS), -30.0).triu(1)
        self.register_buffer("mask", mask if causal else None)

    def forward(self, x: Tensor) -> Tensor:
        """Takes one sequence, so that the heads are the batch of each product."""
        q, k, v = self.qkv(x).view(_TOKENS, 3 * _HEADS, -1).transpose(0, 1).chunk(3)
        scores = torch.bmm(q, k.transpose(1, 2)) * (_WIDTH / _HEADS) ** -0.5
        if self.mask is not None:
            scores = scores + self.mask
        return self.out(torch.bmm(scores.softmax(-1), v).transpose(0, 1).reshape(x.shape))


class _SwiGlu(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(_WIDTH, 64, bias=False)
        self.activation = nn.SiLU()
        self.up = nn.Linear(_WIDTH, 64, bias=False)
        self.down = nn.Linear(64, _WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.activation(self.gate(x)) * self.up(x))


def _resnet() -> nn.Module:
    def block(width: int) -> nn.Module:
        convs = _conv(width, width, norm=True), _conv(width, width, 3, None, norm=True)
        return nn.Sequential(_Residual(*convs), nn.ReLU())

    stem, down = _conv(3, 16, norm=True), _conv(16, 32, stride=2, norm=True)
    return nn.Sequential(stem, block(16), block(16), down, block(32), block(32), _classifier(32))


def _mobilenet_v2() -> nn.Module:
    def block(outputs: int = 16, stride: int = 1) -> list[nn.Module]:
        return [
            _conv(16, 48, 1, nn.ReLU6, norm=True),
            _conv(48, 48, 3, nn.ReLU6, stride, groups=48, norm=True),
            _conv(48, outputs, 1, None, norm=True),
        ]

    return nn.Sequential(
        _conv(3, 16, 3, nn.ReLU6, norm=True),
        _Residual(*block()),
        _Residual(*block()),
        nn.Sequential(*block(32, stride=2)),
        _classifier(32),
    )


def _mobilenet_v3() -> nn.Module:
    def block() -> nn.Module:
        return _Residual(
            _conv(16, 48, 1, nn.Hardswish),
            _conv(48, 48, 5, nn.Hardswish, groups=48),
            _Gated(nn.AdaptiveAvgPool2d(1), _conv(48, 16, 1), _conv(16, 48, 1, nn.Sigmoid)),
            _conv(48, 16, 1, None),
        )

    return nn.Sequential(_conv(3, 16, 3, nn.Hardswish, 2), block(), block(), _classifier(16))


def _vgg() -> nn.Module:
    def stage(inputs: int, width: int) -> nn.Module:
        convs = _conv(inputs, width), _conv(width, width), _conv(width, width)
        return nn.Sequential(*convs, nn.MaxPool2d(2))

    head = nn.Flatten(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, _CLASSES)
    return nn.Sequential(stage(3, 16), stage(16, 24), stage(24, 32), *head)


def _inception() -> nn.Module:
    def conv(inputs: int, size: int) -> nn.Module:
        # XNNPACK's dynamic quantizer passes over a convolution that a plain ReLU follows.
        return _conv(inputs, 16, size, lambda: nn.LeakyReLU(0.1))

    def block(inputs: int) -> nn.Module:
        wider = [nn.Sequential(conv(inputs, 1), conv(16, size)) for size in (3, 5)]
        return _Branches([conv(inputs, 1), *wider])

    return nn.Sequential(conv(3, 3), block(16), nn.MaxPool2d(2), block(48), _classifier(48))


def _unet() -> nn.Module:
    def convs(inputs: int, width: int) -> nn.Module:
        return nn.Sequential(
            _conv(inputs, width, 3, nn.LeakyReLU), _conv(width, width, 3, nn.LeakyReLU)
        )

    def lower(*layers: nn.Module) -> nn.Module:
        return _Joined(nn.MaxPool2d(2), *layers, nn.Upsample(scale_factor=2, mode="bilinear"))

    middle = lower(convs(16, 24), lower(convs(24, 32)), convs(56, 24))
    return nn.Sequential(convs(3, 16), middle, convs(40, 16), nn.Conv2d(16, 4, 1))


def _speech() -> nn.Module:
    """Convolutions over time, then linear layers on each frame."""

    def conv(inputs: int, stride: int = 1) -> nn.Module:
        return nn.Sequential(nn.Conv1d(inputs, 32, 5, stride, 2), nn.ReLU())

    convs = [conv(16, stride=2), *(conv(32) for _ in range(5))]
    dense = [nn.Sequential(nn.Linear(32, 32), nn.Tanh()) for _ in range(4)]
    return nn.Sequential(*convs, _Transposed(), *dense, nn.Linear(32, _CLASSES))


def _mixer() -> nn.Module:
    def block() -> nn.Module:
        # XNNPACK takes no GELU in float16, and then there would be no activation to get wrong.
        tokens, channels = _mlp(_TOKENS, 32, nn.Hardswish()), _mlp(_WIDTH, 64, nn.Hardswish())
        return nn.Sequential(
            _Residual(nn.LayerNorm(_WIDTH), _Transposed(), tokens, _Transposed()),
            _Residual(nn.LayerNorm(_WIDTH), channels),
        )

    patches = nn.Conv2d(3, _WIDTH, 4, 4), nn.Flatten(2), _Transposed()
    return nn.Sequential(*patches, block(), block(), nn.Linear(_WIDTH, _CLASSES))


def _bert() -> nn.Module:
    def block() -> nn.Module:
        return nn.Sequential(
            _Residual(_Attention(causal=False)),
            nn.LayerNorm(_WIDTH),
            _Residual(_mlp(_WIDTH, 64, nn.GELU())),
            nn.LayerNorm(_WIDTH),
        )

    return nn.Sequential(nn.Linear(_WIDTH, _WIDTH), block(), block(), nn.Linear(_WIDTH, _CLASSES))


def _llama() -> nn.Module:
    def block() -> nn.Module:
        # With biases in its attention, as Qwen has, so that there is one to drop.
        return nn.Sequential(
            _Residual(nn.RMSNorm(_WIDTH, 1e-5), _Attention(causal=True)),
            _Residual(nn.RMSNorm(_WIDTH, 1e-5), _SwiGlu()),
        )

    return nn.Sequential(block(), block(), nn.Linear(_WIDTH, _CLASSES, bias=False))


@dataclass(frozen=True)
class Network:
    make: Callable[[], nn.Module]
    shape: tuple[int, ...]

    def drawn(self, seed: int, dtype: torch.dtype) -> tuple[nn.Module, Tensor]:
        """The module, and an input other than the one that its weights were fitted to."""
        torch.manual_seed(seed)
        module = with_calibrated_weights(self.make(), [torch.randn(self.shape)])
        return module.to(dtype), torch.randn(self.shape).to(dtype)


_IMAGE, _SEQUENCE = (1, 3, 16, 16), (1, _TOKENS, _WIDTH)

RANDOM = {
    "resnet": Network(_resnet, _IMAGE),
    "mobilenet_v2": Network(_mobilenet_v2, _IMAGE),
    "mobilenet_v3": Network(_mobilenet_v3, _IMAGE),
    "vgg": Network(_vgg, _IMAGE),
    "inception": Network(_inception, _IMAGE),
    "unet": Network(_unet, _IMAGE),
    "speech": Network(_speech, (1, 16, 64)),
    "mixer": Network(_mixer, _IMAGE),
    "bert": Network(_bert, _SEQUENCE),
    "llama": Network(_llama, _SEQUENCE),
}
NETWORKS: dict[str, Network | Trained] = {**RANDOM, **TRAINED}
