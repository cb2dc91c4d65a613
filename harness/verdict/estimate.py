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

# A weight of more elements has no samples, which would take 72 bytes for each.
LARGE = 2**18

# Drawing is slow, so a large tensor's errors repeat. A prime falls in with no tensor's shape.
_PERIOD = 32749


class Jumps(enum.IntEnum):
    """The coarsest kind of error that a value may inherit. Jumps do not average out."""

    NONE = 0
    QUANTIZATION = 1
    ANY = 2
    # It comes from an operator that does not repeat its own result.
    UNKNOWN = 3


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
        deviations = (self.samples - self.center).abs().nan_to_num(0.0, 0.0)
        # Scaled, since the squares of very small or very large deviations leave float64's range.
        largest = deviations.amax(0)
        return (deviations / largest).square().mean(0).sqrt().nan_to_num(0.0) * largest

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
        self._generator = torch.Generator().manual_seed(0)

    def working(self, dtype: torch.dtype) -> Precision:
        """The precision in which the flow holds a tensor of that dtype."""
        working = precision_of(dtype).meet(self.precision)
        self.was_narrow |= working.bits <= FLOAT16.bits
        return replace(working, careful=True) if self.precision.careful else working

    def careful(self) -> "Arithmetic":
        return Arithmetic(replace(self.precision, careful=True), self.wider_bounds)

    def jitter(self, noise: torch.Tensor) -> torch.Tensor:
        """Errors for every sample, of 1 to 1.5 times `noise`.

        Gaussian errors would now and then all be small, and equal ones would cancel exactly.
        """
        count = noise.numel()
        drawn = count if count <= 2 * _PERIOD else _PERIOD
        draws = torch.rand((SAMPLES, drawn), generator=self._generator).sub_(0.5)
        draws.add_(draws.sign())
        if drawn < count:
            draws = draws.repeat(1, count // drawn + 1)[:, :count]
        return draws.view(SAMPLES, *noise.shape) * noise

    def rounded(
        self, value: Estimate, noise: torch.Tensor, working: Precision, flushes: bool = True
    ) -> Estimate:
        """`value` after a rounding that may lose `noise`. Infinite noise allows any answer."""
        size = value.center.abs()
        # A subnormal result, or a subnormal part of one, may be flushed to zero.
        flushed = (size / 2).where(size < working.tiny, 0.0).clamp(min=working.tiny / MARGIN)
        if not flushes:
            flushed = torch.full_like(size, working.tiny * working.unit)
        noise = noise + flushed.where(noise > 0, 0.0)
        samples = value.all_samples() + self.jitter(noise.nan_to_num(0.0, 0.0))
        if not samples.is_complex():
            # Intermediates may be held wider than declared, so only one sample overflows.
            samples[0] = torch.where(size > working.largest, samples[0] * math.inf, samples[0])
            if (anything := noise == math.inf).any():
                for index, extreme in enumerate((math.nan, math.inf, -math.inf, 1e100, -1e100)):
                    samples[index] = samples[index].masked_fill(anything, extreme)
        return Estimate(value.center, samples, value.jumps)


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
