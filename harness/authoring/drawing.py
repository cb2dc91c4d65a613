"""Draws tensors from specs, in the styles that make up a case's input sets."""

import math
from collections.abc import Callable, Mapping

import torch

from etconform.harness.authoring.tensors import Size, TensorSpec

# A style reworks an ordinary draw, held in float64 or int64. None means that it does not apply.
Style = Callable[[torch.Tensor, TensorSpec], torch.Tensor | None]


def draw(spec: TensorSpec, sizes: Mapping[str, int] | None = None) -> torch.Tensor:
    """An ordinary tensor. `sizes` places dynamic dimensions, by name."""
    return _finish(_ordinary(spec, sizes or {}), spec)


def draw_styled(spec: TensorSpec, style: Style) -> torch.Tensor | None:
    """A tensor in that style, or None where the spec rules the style out."""
    values = _ordinary(spec, {})
    styled = None if spec.values.strict or not values.numel() else style(values, spec)
    return None if styled is None else _finish(styled, spec)


def strided(values: torch.Tensor) -> torch.Tensor:
    """The same numbers, with the dimensions in reverse order in memory."""
    reverse = tuple(reversed(range(values.dim())))
    return values.permute(reverse).contiguous().permute(reverse)


def _ordinary(spec: TensorSpec, sizes: Mapping[str, int]) -> torch.Tensor:
    shape = [
        size.multiple * sizes.get(size.name, size.example) if isinstance(size, Size) else size
        for size in spec.shape
    ]
    if spec.dtype == torch.bool:
        return torch.randint(2, shape)
    if spec.dtype.is_complex:
        return torch.randn(shape, dtype=torch.complex128)
    if not spec.dtype.is_floating_point:
        return _ordinary_integers(spec, shape)
    if spec.values.bounds:
        return torch.empty(shape, dtype=torch.float64).uniform_(*spec.values.bounds)
    values = torch.randn(shape, dtype=torch.float64)
    if spec.values.nonzero:
        values += values.sign() / 4
    return values.abs() if spec.values.positive else values


def _ordinary_integers(spec: TensorSpec, shape: list[int]) -> torch.Tensor:
    signed = spec.dtype.is_signed and not spec.values.positive
    low, high = map(int, spec.values.bounds or (-9 if signed else 0, 9))
    if spec.values.distinct:
        return torch.randperm(high - low + 1)[: math.prod(shape)].reshape(shape) + low
    values = torch.randint(low, high + 1, shape)
    return values.masked_fill(values == 0, 1) if spec.values.nonzero else values


def _finish(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor:
    layout = torch.channels_last if spec.channels_last else torch.contiguous_format
    return values.to(spec.dtype).clone(memory_format=layout)


def _is_free_float(spec: TensorSpec) -> bool:
    return spec.dtype.is_floating_point and spec.values.bounds is None


def _magnitudes(usual: tuple[float, float], float16: tuple[float, float] | None) -> Style:
    """Magnitudes spread evenly over a range of powers of ten; float16 has room for fewer."""

    def style(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor | None:
        exponents = float16 if spec.dtype == torch.float16 else usual
        if exponents is None or not _is_free_float(spec):
            return None
        return values.sign() * 10 ** torch.empty_like(values).uniform_(*exponents)

    return style


def _offset(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor | None:
    # As large as leaves a few bits for the spread.
    offset = {torch.float16: 30, torch.bfloat16: 10}.get(spec.dtype, 1000)
    return values + offset if _is_free_float(spec) else None


def _halves(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor | None:
    """Multiples of a half: ties, and the edges of rounding and of most activations."""
    if not _is_free_float(spec):
        return None
    away = (values * 4).abs()
    return values.sign() * (away.ceil() if spec.values.nonzero else away.floor()) / 2


def _large_integers(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor | None:
    if values.dtype != torch.int64 or spec.dtype == torch.bool or spec.values.bounds:
        return None
    top = torch.iinfo(spec.dtype).max // 2
    return values.sign() * torch.randint(top // 4, top, values.shape)


def _sprinkled(*specials: float) -> Style:
    """A few special values among ordinary ones, so that not every output is swamped."""

    def style(values: torch.Tensor, spec: TensorSpec) -> torch.Tensor | None:
        if not spec.dtype.is_floating_point:
            return None
        count = values.numel()
        places = torch.randperm(count)[: max(len(specials), min(count // 8, 8))]
        filling = torch.tensor(specials, dtype=values.dtype).repeat(len(places))[: len(places)]
        return values.flatten().index_put((places,), filling).reshape(values.shape)

    return style


STYLES: dict[str, Style] = {
    "wide": _magnitudes((-3, 3), float16=(-2, 2)),
    "huge": _magnitudes((4, 9), float16=None),
    "tiny": _magnitudes((-9, -4), float16=(-4, -2)),
    "offset": _offset,
    "halves": _halves,
    "large": _large_integers,
    "zeros": _sprinkled(0.0, -0.0),
    "nan": _sprinkled(math.nan),
    "inf": _sprinkled(math.inf, -math.inf),
}
