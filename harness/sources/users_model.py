"""What a user's own model is held to beyond any case, and the warnings that it gets."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import torch

from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.patches import poisoning
from etconform.harness.prepared import POISONS, Prepared
from etconform.harness.result import Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, layer_noise, operator_graph, quantize, reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.stages.serialize import NEEDS_THE_PASS
from etconform.harness.stats import RUINED_SQNR
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import fidelity

_WORST_LAYERS = 3
# In dB.
_NEAR = 1.0
_MADE_UP = (
    "The example shows nothing, so the model was calibrated on made-up inputs. Give it real ones, "
    "in inputs() or calibration_inputs(), before you ship it."
)


def assessed(
    prepared: Prepared, model: Model, flow: Flow, min_sqnr: float | None, tracker: Tracker
) -> Prepared:
    """Gives the program with a least SQNR, which holds for every call that was given."""
    facts = tracker.facts
    if flow.delegates and facts.has_no_delegate:
        facts.warnings.append(
            "The backend took nothing: the whole model runs on the portable kernels."
        )
    advice = [text for text in facts.warnings if text.startswith(NEEDS_THE_PASS)]
    if advice and model.describe and not _reads_first_values(model.built, tracker):
        facts.warnings.remove(advice[0])
    if not model.quantization_snrs:
        if min_sqnr is not None and min_sqnr > -math.inf:
            facts.warnings.append(
                "min_sqnr was not applied: no float model was quantized in this run."
            )
        return prepared
    calls = model.built.input_sets
    given = [call for call in calls if call.origin != Origin.EXPLORED]
    # Made-up inputs may lie outside a calibration that we did not see.
    observed = flow.quantizes and model.built.calibrates_on_explored and not model.built.calibration
    if model.is_blank and observed and calls[len(given) :]:
        facts.warnings.append(_MADE_UP)
        given = [calls[len(given)]]
    floats = {
        c.name: fidelity.ordered_like(model.eager[c.name], model.expected[c.name]) for c in given
    }
    measured = [replace(call, unquantized=floats.get(call.name, ())) for call in prepared.calls]
    cost = fidelity.worst((name, floats[name], model.expected[name]) for name in floats)
    limit, layers = least_sqnr(flow, min_sqnr), list[str]()
    # The program has the last word, and may lose a little more than its graph.
    if cost and limit > -math.inf and cost.sqnr < max(limit, RUINED_SQNR) + _NEAR:
        layers = _worst_layers(model, flow, next(c for c in given if c.name == cost.input_set))
    snrs = cost.snrs if cost else [None] * len(model.quantization_snrs)
    limited = replace(
        prepared.requirements, min_sqnr=limit, quantization_snrs=snrs, worst_layers=layers
    )
    return replace(prepared, calls=measured, requirements=limited)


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
