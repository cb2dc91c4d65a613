"""What a flow asks of a program beside the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from etconform.harness.result import Stage
from etconform.harness.verdict.expected import Expected, Output


@dataclass(frozen=True)
class Requirements:
    """What a result depends on, beside the outputs. `Flow` describes the bounds.

    Attributes:
        delegates: Whether the program was meant to delegate anything.
        prebuilt: Whether the user built it, so that its partitions are unknown.
        quantization_snrs: Of each output of the quantized graph, against eager. They stand for
            the program's if that gave no right outputs.
        gives_scores: As in `Case`.
        worst_layers: Lines that say where quantizing loses most, if it loses much.
    """

    delegates: bool
    prebuilt: bool = False
    min_sqnr: float | None = None
    quantization_snrs: Sequence[float | None] = ()
    tolerance: Sequence[float] | None = None
    partitions: Sequence[str] | None = None
    gives_scores: bool = False
    worst_layers: Sequence[str] = ()

    def tolerance_used(self, outputs: Sequence[Output], expected: Sequence[Expected]) -> float:
        """The largest error as a share of the tolerance. The verdict has seen to NaN and shapes."""
        if not self.tolerance:
            return 0.0
        (atol, rtol), most = self.tolerance, 0.0
        for output, wanted in zip(outputs, expected, strict=True):
            if wanted.values.dtype.kind == "f" and wanted.unordered_axis is None:
                with np.errstate(all="ignore"):
                    error = np.abs(output.values - wanted.values)
                    shares = error / (atol + rtol * np.abs(wanted.values))
                most = max(most, float(np.max(shares, initial=0.0, where=~np.isnan(shares))))
        return most

    def misses(
        self, partitions: Sequence[str], tolerance_used: float
    ) -> Iterator[tuple[Stage, str, str]]:
        """For each bound that was missed: its stage, its signature, and by how much."""
        least, wanted = self.min_sqnr, self.partitions
        for output, snr in enumerate(self.quantization_snrs):
            if least is not None and snr is not None and snr < least:
                figure = f"output {output} has an SQNR of {snr:.1f} dB, under {least} dB"
                # Users' baselines hold this signature.
                yield Stage.QUANTIZE, f"ValueError: {figure}", figure
                break
        if wanted is not None and not self.prebuilt and list(partitions) != list(wanted):
            got = ", ".join(partitions) or "none"
            figure = f"{len(partitions)} partitions ({got}), and not: {', '.join(wanted)}"
            yield Stage.LOWER, f"wrong partitions ({got})", figure
        if self.tolerance and tolerance_used > 1:
            tolerance = "atol {:g}, rtol {:g}".format(*self.tolerance)
            figure = f"{tolerance_used:.2f} times the flow's tolerance of {tolerance}"
            yield Stage.COMPARE, "beyond the flow's tolerance", figure
