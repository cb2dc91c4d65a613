"""A finished program that is quantized, though its model is not. Its outputs have no reference."""

import math
from typing import Any

import numpy as np
import torch

from etconform.harness.failure import Failure
from etconform.harness.graph import names
from etconform.harness.prepared import Prepared
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.sources import users_model
from etconform.harness.stages.program_file import ProgramFile, read_data
from etconform.harness.verdict import fidelity

_SIGNATURE = "the program is quantized, and its model is not"
_ADVICE = "Name the flow that quantized it with -l, or let model() give the quantized model."
# Read as floats, integers give NaN or huge values. Weights do not.
_LARGEST_WEIGHT = 1e4


def without_verdict(subject: Any) -> Failure | None:
    """Takes the place of the wrong outputs. It fails if any call is under the least SQNR."""
    prepared, model, stats = subject.prepared, subject.made.model, subject.attempt.facts.model
    calls = [(c.name, c.expected, subject.outputs.get(c.name, ())) for c in prepared.calls]
    pairs = (pair for _, wanted, got in calls for pair in zip(got, wanted, strict=False))
    is_alike = all((a.dtype, a.values.shape) == (b.dtype, b.values.shape) for a, b in pairs)
    if model.is_quantized or not (is_alike and stats and stats.sqnr is not None):
        return None
    worst = fidelity.worst(call for call in calls if len(call[1]) == len(call[2]))
    if not (worst and _is_quantized(prepared, model.built.module)):
        return None
    stats.quantization_sqnr = stats.sqnr
    limit = users_model.least_sqnr(subject.flow, subject.settings.min_sqnr)
    title = f"{prepared.program} is quantized, and the model is not"
    if worst.sqnr < limit:
        cost = f"{worst.sqnr:.1f} dB from the float model, under {limit:g} dB"
        cost = cost if worst.sqnr > -math.inf else "NaN or infinite where the float model is not"
        message = f'{title}. On input set "{worst.input_set}" it is {cost}.'
        where = Outcome.QUANTIZE_FAIL, Stage.QUANTIZE
    else:
        message = (
            f"{title}, so there is no verdict. It is {stats.sqnr:.1f} dB from the float model."
        )
        where = Outcome.SKIPPED, Stage.COMPARE
    return Failure(*where, Blame.CASE, f"{message}\n{_ADVICE}", _SIGNATURE, check=Check.REFERENCE)


def _is_quantized(prepared: Prepared, module: torch.nn.Module) -> bool:
    """By its kernels, or by a weight of 8 or 4 bits. A delegate's own graph is out of sight."""
    if any(names.is_quantizing(names.plain(kernel)) for kernel in prepared.kernels):
        return True
    counts = {p.numel() for p in module.parameters() if p.is_floating_point() and p.dim() > 1}
    sizes = counts | {count // 2 for count in counts}
    apart = (buffer for path in prepared.data_files for buffer in read_data(path).buffers)
    held = (*ProgramFile(prepared.program).weights, *apart)
    return any(len(weight) in sizes and not _could_be_floats(bytes(weight)) for weight in held)


def _could_be_floats(data: bytes) -> bool:
    each = (np.frombuffer(data, kind, len(data) // kind().nbytes) for kind in (np.half, np.single))
    with np.errstate(invalid="ignore"):
        return any((np.abs(values) < _LARGEST_WEIGHT).all() for values in each)
