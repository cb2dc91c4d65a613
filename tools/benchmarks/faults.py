"""Realistic faults of a backend's compiler, each with a small correct model to plant it in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.case import Case


@dataclass(frozen=True)
class Model:
    """Its one input is ordinary data, so that XNNPACK's own faults with NaN stay out of this."""

    name: str
    make: Callable[[], Callable[[Tensor], Tensor]]
    shape: tuple[int, ...]
    dtype: torch.dtype = torch.float32
    flow: str = "xnnpack"

    def case(self) -> Case:
        model = self.make()
        if isinstance(model, nn.Module):
            model.to(self.dtype)
        return Case(model, [(2 * torch.randn(self.shape)).to(self.dtype)])


@dataclass(frozen=True)
class Fault:
    """One way for the compiler to go wrong.

    Attributes:
        instead: What it compiles in the model's place.
        gain: What it multiplies the output by.
        misreads: An attribute of the model, and what it takes the attribute's value for.
        edit: What it does to the partition's graph first.
    """

    name: str
    model: Model
    instead: Callable[[Any, Tensor], Tensor] = lambda model, x: model(x)
    gain: float | None = None
    misreads: tuple[str, Callable[[Any], Any]] | None = None
    edit: Callable[[Any], None] | None = None


def _conv_norm() -> nn.Module:
    norm = nn.BatchNorm2d(8)
    norm.running_mean, norm.running_var = torch.randn(8) / 4, torch.rand(8) / 2 + 0.5
    return nn.Sequential(nn.Conv2d(4, 8, 3), norm)


def _mlp() -> nn.Module:
    return nn.Sequential(
        nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)
    )


def _two_convs() -> nn.Module:
    return nn.Sequential(nn.Conv2d(4, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3))


_IMAGE, _ROWS = (2, 4, 9, 11), (5, 33)
_INT8 = "xnnpack_static_int8_per_channel"

LINEAR = Model("linear", lambda: nn.Linear(33, 17), _ROWS)
LONG_LINEAR = Model("long_linear", lambda: nn.Linear(4097, 16), (4, 4097))
HALF_LINEAR = Model("half_linear", lambda: nn.Linear(33, 17), _ROWS, torch.float16)
CONV = Model("conv", lambda: nn.Conv2d(4, 8, 3, padding=1), _IMAGE)
CONV_NORM = Model("conv_norm", _conv_norm, _IMAGE)
MLP = Model("mlp", _mlp, (5, 32))
GELU = Model("gelu", nn.GELU, _ROWS)
SIGMOID = Model("sigmoid", nn.Sigmoid, _ROWS)
TANH = Model("tanh", nn.Tanh, _ROWS)
HALF_SIGMOID = Model("half_sigmoid", nn.Sigmoid, _ROWS, torch.float16)
LEAKY = Model("leaky_relu", lambda: nn.LeakyReLU(0.02), _ROWS)
HARDSWISH = Model("hardswish", nn.Hardswish, _ROWS)
SOFTMAX = Model("softmax", lambda: nn.Softmax(-1), (4, 257))
MEAN = Model("mean", lambda: lambda x: x.mean((-1, -2), keepdim=True), (2, 4, 31, 33))
RMS_NORM = Model("rms_norm", lambda: lambda x: _rms_norm(x, 1e-3), _IMAGE)
SCALE = Model("scale", lambda: lambda x: x / 3.7 + x, _ROWS)
FLOOR = Model("floor", lambda: lambda x: (x * 10.0).floor(), (50, 33))
POOL = Model("max_pool", lambda: nn.MaxPool2d(3, 1, 1), _IMAGE)
RESIZE = Model("bilinear", lambda: nn.Upsample(scale_factor=2, mode="bilinear"), _IMAGE)
PERMUTE = Model("permute", lambda: lambda x: x.permute(1, 0), _ROWS)
INT8_LINEAR = Model("int8_linear", lambda: nn.Linear(33, 17), (16, 33), flow=_INT8)
INT8_CONVS = Model("int8_convs", _two_convs, _IMAGE, flow=_INT8)


def _rms_norm(x: Tensor, eps: float) -> Tensor:
    return x * ((x * x).mean((-1, -2), keepdim=True) + eps).rsqrt()


def _without_last(dim: int) -> Callable[[Tensor], Tensor]:
    return lambda weight: weight.index_fill(dim, torch.tensor([weight.shape[dim] - 1]), 0)


def _swapped(dim: int) -> Callable[[Tensor], Tensor]:
    return lambda t: t.index_select(dim, torch.tensor([1, 0, *range(2, t.shape[dim])]))


def _bits(count: int) -> Callable[[Tensor], Tensor]:
    """Keeps that many bits of each significand."""

    def rounded(weight: Tensor) -> Tensor:
        significand, exponent = torch.frexp(weight.float())
        return torch.ldexp((significand * 2**count).round() / 2**count, exponent)

    return rounded


def _output_zero_point(steps: int) -> Callable[[Any], None]:
    """XNNPACK keeps one zero point for a tensor, so the error goes in with the last bias."""

    def edit(program: Any) -> None:
        last = [n for n in program.graph.nodes if "quantize_per_tensor" in str(n.target)][-1]
        _constant(torch.float32, 1, lambda bias: bias + steps * last.args[1])(program)

    return edit


def _weight_scales(factor: float) -> Callable[[Any], None]:
    def edit(program: Any) -> None:
        for name, stored in program.state_dict.items():
            if "scale" in name:
                stored.data = stored.data * factor

    return edit


def _constant(
    dtype: torch.dtype, rank: int, change: Callable[[Tensor], Tensor]
) -> Callable[[Any], None]:
    """Changes the last weight (int8) or bias (float32, rank 1) of a quantized partition."""

    def edit(program: Any) -> None:
        stored = program.state_dict
        names = [
            n for n, t in stored.items() if (t.dtype, t.dim()) == (dtype, rank) and "scale" not in n
        ]
        stored[names[-1]].data = change(stored[names[-1]].data).contiguous()

    return edit


FAULTS = [
    Fault("weights held in float16", LINEAR, misreads=("weight", _bits(11))),
    Fault("weights held in 16 bits of significand", LINEAR, misreads=("weight", _bits(16))),
    Fault("a long sum's weights held in float16", LONG_LINEAR, misreads=("weight", _bits(11))),
    Fault("a kernel held in bfloat16", CONV, misreads=("weight", _bits(8))),
    Fault("a bias held in float16", CONV, misreads=("bias", _bits(11))),
    Fault("a middle layer held in float16", MLP, misreads=("2.weight", _bits(11))),
    Fault("float16 weights held in 5 bits", HALF_LINEAR, misreads=("weight", _bits(5))),
    Fault("a reciprocal held in float16", SCALE, lambda _, x: x * 0.270263671875 + x),
    Fault("gain of 1.0005 on a linear", LINEAR, gain=1.0005),
    Fault("gain of 1.0005 on a long sum", LONG_LINEAR, gain=1.0005),
    Fault("gain of 1.0005 on a convolution", CONV, gain=1.0005),
    Fault("gain of 1.0005 on softmax", SOFTMAX, gain=1.0005),
    Fault("gain of 1.0005 in a middle layer", MLP, misreads=("2.weight", lambda w: w * 1.0005)),
    Fault("gain of 1.00001 on tanh", TANH, gain=1.00001),
    Fault("gain of 1.000001 on a permute", PERMUTE, gain=1.000001),
    Fault("gain of 1.02 on a float16 linear", HALF_LINEAR, gain=1.02),
    Fault("gain of 1.01 on a float16 sigmoid", HALF_SIGMOID, gain=1.01),
    Fault("dropped tail of a sum", LINEAR, misreads=("weight", _without_last(1))),
    Fault("dropped tail of a long sum", LONG_LINEAR, misreads=("weight", _without_last(1))),
    Fault("dropped tail of a float16 sum", HALF_LINEAR, misreads=("weight", _without_last(1))),
    Fault("dropped last row of a mean", MEAN, lambda mean, x: mean(x[:, :, :-1])),
    Fault("dropped bias", LINEAR, misreads=("bias", torch.zeros_like)),
    Fault("dropped tail of a bias", CONV, misreads=("bias", _without_last(0))),
    Fault("dropped bias of a middle layer", MLP, misreads=("2.bias", torch.zeros_like)),
    Fault("all-zero softmax", SOFTMAX, gain=0.0),
    Fault("swapped input channels", CONV, misreads=("weight", _swapped(1))),
    Fault("swapped bias channels", LINEAR, misreads=("bias", _swapped(0))),
    Fault("swapped variances", CONV_NORM, misreads=("1.running_var", _swapped(0))),
    Fault("flipped kernel", CONV, misreads=("weight", lambda w: w.flip(-1))),
    Fault("gelu by tanh", GELU, lambda _, x: F.gelu(x, approximate="tanh")),
    Fault("gelu by sigmoid", GELU, lambda _, x: x * torch.sigmoid(1.702 * x)),
    Fault("sigmoid by a line", SIGMOID, lambda _, x: (x * 0.2 + 0.5).clamp(0, 1)),
    Fault("sigmoid cut off at 4", SIGMOID, lambda _, x: x.clamp(-4, 4).sigmoid()),
    Fault("hardswish by 0.1667", HARDSWISH, lambda _, x: x * (x * 0.1667 + 0.5).clamp(0, 1)),
    Fault("batch norm epsilon of 1e-3", CONV_NORM, misreads=("1.eps", lambda eps: 1e-3)),
    Fault("rms norm epsilon of 1e-5", RMS_NORM, lambda _, x: _rms_norm(x, 1e-5)),
    Fault("mean over one too many", MEAN, gain=1023 / 1024),
    Fault("ignored negative_slope", LEAKY, lambda _, x: F.leaky_relu(x)),
    Fault("ignored align_corners", RESIZE, misreads=("align_corners", lambda _: True)),
    Fault("max pool padded with zero", POOL, lambda _, x: F.max_pool2d(F.pad(x, [1] * 4), 3, 1)),
    Fault("floor nudged by 0.01", FLOOR, lambda _, x: (x * 10.0 + 0.01).floor()),
    Fault("output zero point off by 3", INT8_LINEAR, edit=_output_zero_point(3)),
    Fault("deep zero point off by 3", INT8_CONVS, edit=_output_zero_point(3)),
    Fault("weight scales off by 3%", INT8_LINEAR, edit=_weight_scales(1.03)),
    Fault("dropped int8 bias", INT8_LINEAR, edit=_constant(torch.float32, 1, torch.zeros_like)),
    Fault(
        "dropped tail of an int8 sum", INT8_LINEAR, edit=_constant(torch.int8, 2, _without_last(1))
    ),
    Fault("swapped int8 channels", INT8_CONVS, edit=_constant(torch.int8, 4, _swapped(1))),
    Fault(
        "int8 weights held in 4 bits",
        INT8_LINEAR,
        edit=_constant(torch.int8, 2, lambda w: w // 16 * 16 + 8),
    ),
]
