"""A tensor as float64 computes it, with samples of what honest rounding could make of it."""

import enum
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import torch

from etconform.harness.verdict.expected import Choice
from etconform.harness.verdict.precision import BY_DTYPE, FLOAT16, FLOAT32, Precision, WiderBound

SAMPLES = 8

# An element's budget is this many times the RMS deviation of its samples.
MARGIN = 16

# The RMS error of a whole output may be this many times its noise.
RMS_LIMIT = 3.0

# A weight of more elements has no samples, which would take 72 bytes for each.
LARGE = 2**18

# Drawing is slow, so a large tensor's errors repeat. A prime falls in with no tensor's shape.
_PERIOD = 32749


class Jumps(enum.IntEnum):
    """The coarsest kind of error that a value may inherit. Jumps do not average out."""

    NONE = 0
    QUANTIZATION = 1
    ANY = 2
    # It comes from an operator that was outside the range in which the flow promises anything.
    UNBOUNDED = 3
    # It comes from an operator that does not repeat its own result.
    UNKNOWN = 4


@dataclass(frozen=True)
class Answers:
    """What only the operator that made a tensor knows of its right answers."""

    bounds: tuple[torch.Tensor, torch.Tensor] | None = None
    choice: Choice | None = None
    unordered_axis: int | None = None


@dataclass(eq=False)
class Estimate:
    """`samples` has one more leading dimension than `center`, and is None for an exact value."""

    center: torch.Tensor
    samples: torch.Tensor | None = None
    jumps: Jumps = Jumps.NONE
    answers: Answers = field(default_factory=Answers)

    def sample(self, index: int) -> torch.Tensor:
        return self.center if self.samples is None else self.samples[index]

    def all_samples(self) -> torch.Tensor:
        if self.samples is None:
            return self.center.expand(SAMPLES, *self.center.shape)
        return self.samples

    @functools.cached_property
    def noise(self) -> torch.Tensor:
        """The RMS deviation of the samples that are finite."""
        if self.samples is None:
            return torch.zeros_like(self.center, dtype=torch.float64)
        if (count := self.center.numel()) <= _PERIOD:
            return _rms_deviation(self.samples, self.center)
        samples, center = self.samples.reshape(SAMPLES, count), self.center.reshape(count)
        parts = [_rms_deviation(samples[:, b], center[b]) for b in _blocks(count, _PERIOD)]
        return torch.cat(parts).view(self.center.shape)

    def reach(self) -> torch.Tensor:
        """How far from the center an honest value may lie."""
        if self.answers.bounds:
            return (self.answers.bounds[1] - self.center).maximum(
                self.center - self.answers.bounds[0]
            )
        return MARGIN * self.noise

    def interval(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The least and the greatest honest value."""
        if self.answers.bounds:
            return self.answers.bounds
        if self.samples is None:
            return self.center, self.center
        if self.center.is_floating_point():
            return self.center - MARGIN * self.noise, self.center + MARGIN * self.noise
        return self.samples.amin(0).minimum(self.center), self.samples.amax(0).maximum(self.center)


class Arithmetic:
    """The arithmetic that a flow declares, and the seeded source of its simulated errors."""

    def __init__(self, precision: Precision, wider_bounds: Mapping[str, WiderBound]) -> None:
        self.precision = precision
        self.wider_bounds = wider_bounds
        self.wider_bounds_used: dict[str, str] = {}
        # Whether anything has been held in 16 bits.
        self.was_narrow = False
        # How many results overflowed a format that truncates, which stops at its largest number.
        self.saturations = 0
        self._generator = torch.Generator().manual_seed(0)

    def working(self, dtype: torch.dtype) -> Precision:
        """The precision in which the flow holds a tensor of that dtype."""
        working = precision_of(dtype).meet(self.precision)
        self.was_narrow |= working.bits <= FLOAT16.bits
        if self.precision.truncates:
            working = replace(working, truncates=True)
        return replace(working, careful=True) if self.precision.careful else working

    def careful(self) -> "Arithmetic":
        return Arithmetic(replace(self.precision, careful=True), self.wider_bounds)

    def jitter(self, noise: torch.Tensor) -> torch.Tensor:
        """Errors for every sample, of 1 to 1.5 times `noise`."""
        draws, count = self._draws(noise.numel()), noise.numel()
        if draws.shape[1] < count:
            draws = draws.repeat(1, count // _PERIOD + 1)[:, :count]
        return draws.view(SAMPLES, *noise.shape) * noise

    def _draws(self, count: int) -> torch.Tensor:
        """Gaussian errors would now and then all be small, and equal ones would cancel exactly."""
        drawn = count if count <= 2 * _PERIOD else _PERIOD
        draws = torch.rand((SAMPLES, drawn), generator=self._generator).sub_(0.5)
        return draws.add_(draws.sign())

    def rounded(
        self, value: Estimate, noise: torch.Tensor, working: Precision, flushes: bool = True
    ) -> Estimate:
        """`value` after a rounding that may lose `noise`. Infinite noise allows any answer."""
        shape, count = value.center.shape, value.center.numel()
        center, noise = value.center.reshape(count), noise.expand(shape).reshape(count)
        before = None if value.samples is None else value.samples.reshape(SAMPLES, count)
        samples = center.new_empty((SAMPLES, count), dtype=torch.result_type(center, noise))
        draws = self._draws(count).double()
        if working.truncates:
            self.saturations += bool((center.isfinite() & (center.abs() > working.largest)).any())
        for block in _blocks(count, draws.shape[1]):
            part = Estimate(center[block], None if before is None else before[:, block])
            lost = _with_flushing(part.center, noise[block], working, flushes)
            errors = draws[:, : len(lost)] * lost.nan_to_num(0.0, 0.0)
            _add(part, errors, out=samples[:, block])
            if not samples.is_complex():
                _set_extremes(samples[:, block], part.center.abs() > working.largest, lost)
        return Estimate(value.center, samples.view(SAMPLES, *shape), value.jumps)


def _blocks(count: int, size: int) -> list[slice]:
    """What is worked out on the way then stays in the processor's cache."""
    return [slice(start, start + size) for start in range(0, count, max(size, 1))]


def _with_flushing(
    center: torch.Tensor, noise: torch.Tensor, working: Precision, flushes: bool
) -> torch.Tensor:
    """A subnormal result, or a subnormal part of one, may be flushed to zero."""
    size = center.abs()
    flushed = (size / 2).where(size < working.tiny, 0.0).clamp(min=working.tiny / MARGIN)
    if not flushes:
        flushed = torch.full_like(size, working.tiny * working.unit)
    return noise + flushed.where(noise > 0, 0.0)


def _add(value: Estimate, errors: torch.Tensor, out: torch.Tensor) -> None:
    """Once in 256 times, errors oppose those of every sample, and could leave next to no budget.
    Those are subtracted."""
    torch.add(value.all_samples(), errors, out=out)
    if value.samples is not None and not out.is_complex():
        left, added = (out - value.center).square_().sum(0), errors.square().sum(0)
        [cancelled] = (2 * left < added).nonzero(as_tuple=True)
        out[:, cancelled] = value.samples[:, cancelled] - errors[:, cancelled]


def _set_extremes(samples: torch.Tensor, overflows: torch.Tensor, noise: torch.Tensor) -> None:
    if overflows.any():
        # Intermediates may be held wider than declared, so only one sample overflows.
        samples[0] = torch.where(overflows, samples[0] * math.inf, samples[0])
    if (anything := noise == math.inf).any():
        for index, extreme in enumerate((math.nan, math.inf, -math.inf, 1e100, -1e100)):
            samples[index].masked_fill_(anything, extreme)


def _rms_deviation(samples: torch.Tensor, center: torch.Tensor) -> torch.Tensor:
    deviations = (samples - center).abs().nan_to_num(0.0, 0.0)
    # Scaled, since the squares of very small or very large deviations leave float64's range.
    largest = deviations.amax(0)
    return (deviations / largest).square().mean(0).sqrt().nan_to_num(0.0) * largest


def precision_of(dtype: torch.dtype) -> Precision:
    return BY_DTYPE.get(str(dtype.to_real()).removeprefix("torch."), FLOAT32)


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """Floats as float64; anything else as it is."""
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.double() if tensor.is_floating_point() else tensor


def representable(values: torch.Tensor, precision: Precision) -> torch.Tensor:
    """Where `precision` holds the float64 `values` without loss."""
    if values.is_complex():
        return values == 0
    # A float64 result that fills its significand has probably been rounded already.
    significand = torch.frexp(values).mantissa * 2.0 ** min(precision.bits, 40)
    size = values.abs()
    in_range = (size >= precision.tiny) & (size <= precision.largest)
    return (in_range & (significand == significand.round())) | (size == 0)
