"""A finished program that is quantized, though its model is not. Its outputs have no reference."""

from collections import Counter
from typing import Any

import torch

from etconform.harness.failure import Failure
from etconform.harness.graph import names
from etconform.harness.prepared import Prepared
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.sources import users_model
from etconform.harness.stages.program_file import ProgramFile, read_data

_SIGNATURE = "the program is quantized, and its model is not"
_ADVICE = "Name the flow that quantized it with -l, or let model() give the quantized model."
# A program holds each weight, and one with 16-bit floats still has half of their size.
_SMALL = 0.45


def without_verdict(subject: Any) -> Failure | None:
    """Takes the place of the wrong outputs. Under the least SQNR, it still fails."""
    prepared, model, stats = subject.prepared, subject.made.model, subject.attempt.facts.model
    pairs = (
        pair
        for call in prepared.calls
        for pair in zip(subject.outputs.get(call.name, ()), call.expected, strict=False)
    )
    is_alike = all((a.dtype, a.values.shape) == (b.dtype, b.values.shape) for a, b in pairs)
    if model.is_quantized or not (is_alike and stats and stats.sqnr is not None):
        return None
    if not _is_quantized(prepared, model.built.module):
        return None
    stats.quantization_sqnr = stats.sqnr
    limit = users_model.least_sqnr(subject.flow, subject.settings.min_sqnr)
    cost = f"It is {stats.sqnr:.1f} dB from the float model"
    title = f"{prepared.program} is quantized, and the model is not"
    if stats.sqnr < limit:
        message = f"{title}. {cost}, under {limit:g} dB.\n{_ADVICE}"
        where = Outcome.QUANTIZE_FAIL, Stage.QUANTIZE
    else:
        message = f"{title}, so there is no verdict. {cost}.\n{_ADVICE}"
        where = Outcome.SKIPPED, Stage.COMPARE
    return Failure(*where, Blame.CASE, message, _SIGNATURE, check=Check.REFERENCE)


def _is_quantized(prepared: Prepared, module: torch.nn.Module) -> bool:
    """By its kernels, or by the sizes of its weights: a delegate's own graph is out of sight."""
    if any(names.is_quantizing(names.plain(kernel)) for kernel in prepared.kernels):
        return True
    matrices = [p for p in module.parameters() if p.is_floating_point() and p.dim() > 1]
    files = prepared.program, *prepared.data_files
    if sum(path.stat().st_size for path in files) < _SMALL * sum(p.nbytes for p in matrices):
        return True
    apart = (buffer for path in prepared.data_files for buffer in read_data(path).buffers)
    held = Counter(map(len, (*ProgramFile(prepared.program).weights, *apart)))
    floats = Counter(tensor.nbytes for tensor in (*module.parameters(), *module.buffers()))
    missing, others = floats - held, held - floats
    # In 8 bits, or in 4.
    return any(
        missing[p.nbytes] and (others[p.numel()] or others[p.numel() // 2]) for p in matrices
    )
