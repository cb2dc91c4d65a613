"""What a user's own model is held to beyond any case, and the warnings that it gets."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import names
from etconform.harness.patches import poisoning
from etconform.harness.prepared import POISONS, Prepared, is_nothing
from etconform.harness.result import Result, Stage
from etconform.harness.sources import frozen_state
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, layer_noise, operator_graph, quantize, reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.stages.serialize import NEEDS_THE_PASS
from etconform.harness.stats import RUINED_SQNR
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Expected

_WORST_LAYERS = 3
# A backend that takes no more than this share of the operators has taken next to nothing.
_LITTLE = 1 / 3
_MADE_UP = (
    "The example shows nothing, so the model was calibrated on made-up inputs. Give it real ones, "
    "in inputs() or calibration_inputs(), before you ship it."
)


def assessed(
    prepared: Prepared, model: Model, flow: Flow, min_sqnr: float | None, tracker: Tracker
) -> Prepared:
    """Gives the program with a least SQNR, which holds for every call that was given."""
    facts = tracker.facts
    if flow.delegates and (warning := _why_little_is_delegated(facts)):
        facts.warnings.append(warning)
    advice = [text for text in facts.warnings if text.startswith(NEEDS_THE_PASS)]
    if advice and model.describe and not _reads_first_values(model.built, tracker):
        facts.warnings.remove(advice[0])
    if not model.quantization_snrs:
        if min_sqnr is not None:
            facts.warnings.append(
                "min_sqnr was not applied: no float model was quantized in this run."
            )
        return prepared
    assert facts.model
    frozen_state.check(model, tracker)
    calls = model.built.input_sets
    given = [call for call in calls if call.origin != Origin.EXPLORED]
    # Made-up inputs may lie outside a calibration that we did not see.
    observed = flow.quantizes and model.built.calibrates_on_explored and not model.built.calibration
    if model.is_blank and observed and calls[len(given) :]:
        facts.warnings.append(_MADE_UP)
        given = [calls[len(given)]]
    by_call = [(c, quantization_snrs(model.eager[c.name], model.expected[c.name])) for c in given]
    call, snrs = min(by_call, key=lambda pair: _least(pair[1], math.inf))
    facts.model.quantization_sqnr = worst = _least(snrs, None)
    limit = least_sqnr(flow, min_sqnr)
    if worst is not None and (facts.model.ruined or worst < limit):
        what = "has ruined the model" if facts.model.ruined else "costs too much"
        what = what if worst < limit else "costs much"
        title = f'Quantizing {what}: {worst:.1f} dB from the float model, on "{call.name}".'
        facts.warnings.append("\n".join([title, *_worst_layers(model, flow, call)]))
    limited = replace(prepared.requirements, min_sqnr=limit, quantization_snrs=snrs)
    return replace(prepared, requirements=limited)


def least_sqnr(flow: Flow, asked: float | None) -> float:
    return next(limit for limit in (asked, flow.min_sqnr, RUINED_SQNR) if limit is not None)


def with_poisoned(prepared: Prepared, model: Model, folder: Path, tracker: Tracker) -> Prepared:
    """With the copies that the check of state runs, if the model writes a buffer."""
    if not prepared.has_state:
        return prepared
    with tracker.beside().stage(Stage.REFERENCE):
        if not writes_buffers(model.built):
            return prepared
    copies = tuple(folder / f"poisoned.{fill}.pte" for fill in POISONS)
    for fill, path in zip(POISONS, copies, strict=True):
        poisoning.poison(prepared.program, fill, path)
    return replace(prepared, poisoned=copies)


def writes_buffers(built: BuiltCase) -> bool:
    if not list(built.module.buffers()):
        return False
    module = reference.copied(built.module)
    writes = reference.Writes(module)
    reference.expectations(built.methods_of(module), built.input_sets, None)
    return bool(writes.tensors())


def _reads_first_values(built: BuiltCase, tracker: Tracker) -> bool:
    """Of the buffers that it writes. Its calls may set each one first."""
    given = [call for call in built.input_sets if call.origin != Origin.EXPLORED]
    right, poisoned = (reference.copied(built.module) for _ in range(2))
    with tracker.beside().stage(Stage.REFERENCE):
        writes = reference.Writes(right)
        answers = [reference.answer(built.methods_of(right), call) for call in given]
    for written, buffer in zip(right.buffers(), poisoned.buffers(), strict=False):
        if written in writes:
            buffer.copy_(
                buffer + math.nan if buffer.is_floating_point() or buffer.is_complex() else ~buffer
            )
    try:
        again = [reference.answer(built.methods_of(poisoned), call) for call in given]
    except Exception:
        return True
    pairs = zip(itertools.chain(*answers), itertools.chain(*again), strict=False)
    # Later calls may read what these left.
    is_left = not all(map(torch.equal, right.buffers(), poisoned.buffers()))
    return is_left or any(a.values.tobytes() != b.values.tobytes() for a, b in pairs)


def _why_little_is_delegated(result: Result) -> str | None:
    taken, left = sum(result.delegated_ops.values()), sum(result.undelegated_ops.values())
    if not left:
        return None
    if not result.partitions:
        return "The backend took nothing: the whole model runs on the portable kernels."
    if not taken:
        # It was serialized when we first saw it.
        return None
    count = f"The backend took next to nothing: {taken} of {taken + left} operators"
    if any(map(names.is_layer, result.undelegated_ops)) and not any(
        map(names.is_layer, result.delegated_ops)
    ):
        return f"{count}, and no convolution or matrix product."
    return f"{count}." if taken <= _LITTLE * (taken + left) else None


def _least(snrs: Iterable[float | None], default: Any) -> Any:
    return min((snr for snr in snrs if snr is not None), default=default)


def quantization_snrs(
    eager: Sequence[Expected], quantized: Sequence[Expected]
) -> list[float | None]:
    """Of each output. An index says nothing of noise, so integers count only if all are."""
    has_floats = any(output.values.dtype.kind == "f" for output in eager)

    def snr(before: Expected, after: Expected) -> float | None:
        wanted, got = before.values, after.values
        if (
            is_nothing([before])
            or wanted.shape != got.shape
            or (has_floats and wanted.dtype.kind != "f")
        ):
            return None
        if (np.isfinite(wanted) & ~np.isfinite(got)).any():
            return -math.inf
        return error_stats(got, wanted).snr if wanted.any() else None

    return list(map(snr, eager, quantized))


def _worst_layers(model: Model, flow: Flow, worst: InputSet) -> list[str]:
    """A flow quantizes once more, from a graph whose operators are tagged."""
    built, name = model.built, worst.method
    of_method = [call for call in built.input_sets if call.method == name]
    try:
        with Tracker.aside().stage(Stage.QUANTIZE):
            method = export.export(built)[name]
            operators = operator_graph.tag(method)
            floats = operator_graph.Graph(method)
            converted = model.exported[name]
            if flow.quantizes:
                converted = quantize.quantize(built, {name: method}, flow)[name]
            operator_graph.tag_like(converted, operators)
            so_far = of_method[: [call.name for call in of_method].index(worst.name) + 1]
            calls = [operator_graph.flat(converted.in_layout(call)) for call in so_far]
            losses = layer_noise.worst_first(operator_graph.Graph(converted), floats, calls)
    except Failure as failure:
        return [f"Its layers could not be ranked: {failure.first_line}"]
    by_key = {operator.key: operator for operator in operators}
    return ["The layers that lose most, with the SQNR after each:"] + [
        f"{snr:7.1f} dB  {_place(by_key[key])}" for key, snr in losses[:_WORST_LAYERS]
    ]


def _place(operator: operator_graph.Operator) -> str:
    module = f" in {operator.module}" if operator.module else ""
    source = f" ({Path(operator.source).name})" if operator.source else ""
    return f"{operator.name}{module}{source}"
