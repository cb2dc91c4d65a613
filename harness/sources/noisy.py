"""The real program of a model that draws noise, beside the one whose noise is held fixed."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from etconform.harness.case import Given
from etconform.harness.explore import noise
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import NOISE_DRAWS, Noise, Prepared, Spread
from etconform.harness.result import Blame, Outcome, Stage
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, own_export, quantize, reference
from etconform.harness.stages.build import BuiltCase, Origin
from etconform.harness.stages.program_file import ProgramFile
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Expected
from etconform.harness.verdict.precision import FLOAT32

_FROZEN = "quantizing has frozen its noise"
# In coarser arithmetic than float32, noise under this share of an output may be rounded away.
_VISIBLE = 0.1


def real_program(held: Model, flow: Flow, folder: Path, tracker: Tracker) -> Noise:
    """It is the one that ships, so the facts become its own."""
    assert held.noisy
    given = [call for call in held.built.input_sets if call.origin == Origin.GIVEN]
    observed = held.built.calibrates_on_explored
    built = replace(held.noisy, input_sets=held.built.input_sets, calibrates_on_explored=observed)
    model = _graphed(built, flow, tracker)
    # Zeros may hide noise that multiplies.
    calls = held.built.input_sets[: len(given) + held.is_blank]
    built = replace(built, input_sets=calls)
    with tracker.stage(Stage.REFERENCE):
        draws = [_draw(built) for _ in range(NOISE_DRAWS)]
    is_coarse = held.is_quantized or flow.precision.bits < FLOAT32.bits
    by_call = {c.name: list(zip(*(draw[c.name] for draw in draws), strict=True)) for c in calls}
    means = {name: list(map(_mean, outputs)) for name, outputs in by_call.items()}
    spreads = [[_spread(output, is_coarse) for output in outputs] for outputs in by_call.values()]
    model = replace(model, built=built, eager=means, expected=means)
    return Noise(prepare.lowered(model, flow, Path(tempfile.mkdtemp(dir=folder)), tracker), spreads)


def finished(held: Prepared, given: Given, tracker: Tracker) -> Noise:
    """A user's file cannot have its noise held fixed. Ours stands for it if the two are alike."""
    assert given.pte and held.noise
    ours = held.noise.prepared
    with tracker.stage(Stage.BUILD):
        files = ProgramFile(given.pte), ProgramFile(ours.program)
    if given.ptd or files[0].contents(ours.methods) != files[1].contents(ours.methods):
        raise no_verdict("its program is not the one that our own lowering gives")
    prepare.note_program(tracker.facts, given.pte)
    return replace(held.noise, prepared=replace(ours, program=given.pte))


def no_verdict(obstacle: str, detail: str = "") -> Failure:
    signature = f"the model draws random numbers, and {obstacle}"
    message = f"{signature}\nLet a flow lower it: name one with -l, and no program.\n{detail}"
    return Failure(Outcome.SKIPPED, Stage.COMPARE, Blame.CASE, message.strip(), signature)


def _graphed(built: BuiltCase, flow: Flow, tracker: Tracker) -> Model:
    if flow.export and not flow.quantizes:
        with tracker.stage(Stage.LOWER):
            example = built.examples[built.main_method]
            return Model(built, edge=own_export.run(flow.export, built.module, example)[0])
    with tracker.stage(Stage.EXPORT):
        exported = export.export(built)
    if not (flow.quantizes or built.is_quantized):
        return Model(built, exported=exported)
    before = sum(noise.draws_in(method.program.graph) for method in exported.values())
    with tracker.stage(Stage.QUANTIZE):
        exported = quantize.quantize(built, exported, flow)
    if sum(noise.draws_in(method.program.graph) for method in exported.values()) < before:
        message = f"{_FROZEN}: a draw has become a constant. Pass the noise in as an input."
        raise Failure(Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, Blame.QUANTIZER, message, _FROZEN)
    return Model(built, exported=exported)


def _draw(built: BuiltCase) -> dict[str, list[Expected]]:
    methods = built.methods_of(reference.copied(built.module))
    return {call.name: reference.answer(methods, call) for call in built.input_sets}


def _is_measurable(draws: Sequence[Expected]) -> bool:
    shapes = {draw.values.shape for draw in draws}
    return (
        len(shapes) == 1 and draws[0].dtype != "NoneType" and draws[0].values.dtype.kind in "biuf"
    )


def _mean(draws: Sequence[Expected]) -> Expected:
    if not _is_measurable(draws):
        return draws[0]
    return replace(draws[0], values=np.asarray(np.mean([d.values for d in draws], 0, np.float64)))


def _spread(draws: Sequence[Expected], is_coarse: bool) -> Spread | None:
    """None unless it varies so plainly that a right program's must."""
    if not _is_measurable(draws):
        return None
    values = np.array([draw.values for draw in draws], np.float64)
    commonest = max(Counter(draw.tobytes() for draw in values).values())
    if 2 * commonest > len(draws) or not np.isfinite(values).all():
        return None
    size, signal = float(np.sqrt(values.var(0).mean())), float(np.sqrt(np.mean(values**2)))
    is_coarse |= draws[0].dtype in ("float16", "bfloat16")
    if size < (_VISIBLE if is_coarse else 1e-4) * signal:
        return None
    return Spread(size, is_continuous=commonest == 1 and draws[0].dtype.startswith(("f", "bf")))
