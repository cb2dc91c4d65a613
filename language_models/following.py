"""Judges a finished program in segments, though it cannot be cut.

A copy of it gives the values that its instructions hand on. Where one is within the budget of a
value that enters or leaves a layer of the model, the reference goes on from the program's. So each
budget holds the rounding of a few operators, and not that of the whole network.
"""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from etconform.harness import execute
from etconform.harness.checks import reruns, segments
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.patches import opening
from etconform.harness.patches.private import disable_current_modes
from etconform.harness.prepared import weak_reason_after
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.segments import forcing
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.stats import Agreement, Segment, Segments
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output
from etconform.harness.verdict.shadow import Shadows
from etconform.language_models import sightings
from etconform.language_models.recipe import DynamicLinear
from etconform.language_models.sightings import Place, Shown, Sighting

# More than a block of a transformer has.
_MOST_LAYERS_UNSEEN = 11
_LOGITS = Place("", enters=False)


def check(subject: Subject) -> Iterator[Failure]:
    """A program that shows too little is left to the usual check, if that has its recipe."""
    attempt, module = subject.attempt, subject.made.model.built.module
    earlier, is_read = attempt.found_by(Check.OUTPUTS), module.basis.recipe.quantizes
    has_run = len(subject.outputs) == len(subject.prepared.calls)
    if attempt.found_by(Check.REFERENCE) or not has_run:
        return
    if not is_read and segments.is_sharp_already(subject):
        return
    started, found = time.perf_counter(), Segments(doubt="segments are off")
    if subject.settings.segments:
        follower = _Follower(subject.made.model.built, subject)
        try:
            doubt = _follow(follower, subject)
        except Failure as failure:
            doubt = weak_reason_after(failure)
        found = follower.established(doubt)
    attempt.facts.times[Stage.SEGMENTS] = round(time.perf_counter() - started, 6)
    if not (found.doubt and not found.wrong and subject.settings.segments):
        yield from segments.reported(found, subject)
    elif not is_read:
        against = () if attempt.failures else subject.made.another_model(subject)
        yield from against or segments.judged(subject)
    elif not earlier:
        raise _no_verdict(f"{found.doubt}, and the budget of its logits alone would pass too much")


def _no_verdict(reason: str) -> Failure:
    where = Outcome.SKIPPED, Stage.COMPARE, Blame.CASE
    return Failure(*where, f"no verdict: {reason}", "no verdict", check=Check.REFERENCE)


def _follow(follower: "_Follower", subject: Subject) -> str:
    """Through every call, or gives the reason that it stopped."""
    built, tracker = subject.made.model.built, subject.tracker.beside()
    with tempfile.TemporaryDirectory() as folder, reference.restoring(built.module.buffers()):
        with tracker.stage(Stage.SERIALIZE):
            opening.open_up(subject.prepared.program, _wanted(built), copy := Path(folder, "m.pte"))
        calls = [replace(call, expected=()) for call in subject.prepared.calls]
        kernels = {*subject.prepared.kernels, f"{opening.COPY.name}.{opening.COPY.overload}"}
        opened = replace(subject.prepared, program=copy, calls=calls, kernels=kernels)
        ran = execute.run_program(opened, subject.runtime, tracker)
        for call, own, (_, outputs) in zip(
            built.input_sets, subject.prepared.calls, ran, strict=True
        ):
            if isinstance(outputs, Failure):
                raise outputs
            [uncut] = subject.outputs[call.name]
            if not np.array_equal(uncut.values, outputs[0].values, equal_nan=True):
                for name, detail in reruns.gone_wrong(subject, [(own, outputs[:1])]):
                    subject.tracker.found(reruns.finding(subject, reruns.VARIES, name, detail))
                return "a copy that shows its values gives other outputs"
            with tracker.stage(Stage.REFERENCE, call.name):
                follower.follow(call, outputs)
    return ""


def _wanted(built: BuiltCase) -> dict[str, opening.Wanted]:
    longest: dict[str, InputSet] = {}
    for call in sorted(built.input_sets, key=lambda call: sum(map(torch.numel, call.leaves()))):
        longest[call.method] = call
    wanted = {}
    for name, call in longest.items():
        counts = set[int]()
        with (
            reference.restoring(built.module.buffers()),
            _watching(built.module, lambda _, values: counts.add(values.numel())),  # noqa: B023
        ):
            reference.answer(built.methods_of(built.module), call)
        wanted[name] = opening.Wanted(call.shapes(), counts)
    return wanted


@contextlib.contextmanager
def _watching(module: nn.Module, see: Callable[[Place, Tensor], object]) -> Iterator[None]:
    """What enters and leaves each module that has weights of its own."""

    def hook(name: str, _: nn.Module, inputs: Sequence[Any], *output: Any) -> None:
        for values in (output or inputs)[:1]:
            if torch.is_tensor(values) and values.dtype == torch.float32:
                see(Place(name, enters=not output), values)

    with contextlib.ExitStack() as hooks:
        for name, layer in module.named_modules():
            if list(layer.parameters(recurse=False)):
                named = partial(hook, name.removeprefix("model."))
                hooks.enter_context(layer.register_forward_pre_hook(named))
                hooks.enter_context(layer.register_forward_hook(named))
        yield


class _Follower:
    """Runs the model beside the program. `_unseen` has the layers since they last agreed."""

    def __init__(self, built: BuiltCase, subject: Subject) -> None:
        self._built, flow = built, subject.flow
        self._shadows = Shadows(Arithmetic(flow.precision, flow.wider_bounds))
        self._seen, self._found = list[Sighting](), Segments(agreement=Agreement.EXACT)
        self._wrong_outputs: list[Segment] = []
        self._rows: dict[Place, tuple[Segment, list[float]]] = {}

    def follow(self, call: InputSet, outputs: Sequence[Output]) -> None:
        self._call, self._shown, self._unseen = call.name, Shown(outputs), list[str]()
        self._first, self._layers = len(self._seen), self._shadows.layers
        self._outputs_of_layers = torch.utils.weak.WeakTensorKeyDictionary()
        method, given = self._built.methods_of(self._built.module)[call.method], call.copy()
        with (
            reference.unfused_kernels(),
            _watching(self._built.module, self._meet),
            reference.shadowed(self._shadows, ()),
        ):
            returned = method(*given.args)
        expected = self._expect(returned)
        for mismatch in compare(outputs[:1], [expected]).mismatches:
            self._wrong_outputs.append(self._segment(_LOGITS, mismatch.detail))
        if expected.weak:
            self._found.doubt = self._found.doubt or "the budget of its last segment is too wide"

    def established(self, doubt: str) -> Segments:
        """What was seen to be wrong counts, whatever `doubt` cut it short."""
        found, right = self._found, [one for one in self._seen if one.is_right]
        if doubt:
            found.doubt, found.agreement = doubt, None
        found.count = len({one.place for one in right})
        found.wrong = [
            *sightings.wrong(self._seen),
            *sightings.off_on_most_rows(self._rows.values()),
            *self._wrong_outputs,
        ][:1]
        layers = dict(self._built.module.model.named_modules())
        quantized = {name: m.bits for name, m in layers.items() if isinstance(m, DynamicLinear)}
        is_confirmed = any(quantized.keys() & one.segment.modules for one in right)
        if found.wrong and set(quantized.values()) == {8} and not is_confirmed:
            how = "It quantizes its activations otherwise than by row, or it is wrong"
            raise _no_verdict(f"none of its int8 layers gives the model's values. {how}")
        return found

    def _meet(self, place: Place, values: Tensor) -> None:
        with disable_current_modes():
            layer = self._built.module.model.get_submodule(place.module)
            # Such a value has been met, as an output or as the input of another layer.
            if place.enters and values in self._outputs_of_layers:
                return
            self._outputs_of_layers[values] = True
            if not place.enters and isinstance(layer, nn.Linear):
                self._unseen.append(place.module)
            if len(self._unseen) > _MOST_LAYERS_UNSEEN and not self._found.doubt:
                self._found.doubt = f"the program could not be followed past {self._unseen[0]}"
            if nearest := self._shown.nearest(values):
                self._judge(place, values, *nearest)

    def _judge(self, place: Place, values: Tensor, number: int, shown: Output) -> None:
        if not sightings.is_near(shown.values, values.numpy()):
            self._seen.append(Sighting(place, number, False, self._segment(place, "it is absent")))
            return
        expected = self._expect(values)
        verdict = compare([shown], [expected])
        detail = "".join(mismatch.detail for mismatch in verdict.mismatches)
        sighting = Sighting(place, number, True, self._segment(place, detail))
        errors = sightings.errors_of_rows(shown.values, expected.values)
        is_loose = not detail and errors.max() > sightings.UNROUNDED
        # A wide budget may hold a value that has been seen to be another.
        if is_loose and any(s.number == number and s.is_right for s in self._seen[self._first :]):
            return
        # With no attention in the segment, each row is rounded by itself.
        if not detail and self._shadows.layers - self._layers == len(self._unseen) > 0:
            self._rows.setdefault(place, (sighting.segment, []))[1].extend(errors)
        if expected.weak and is_loose:
            return
        self._seen.append(sighting)
        if not detail:
            used = verdict.stats[0].budget_used or 0.0
            self._found.budget_used = max(self._found.budget_used or 0.0, used)
            self._shadows.overwrite(values, torch.tensor(shown.values))
            self._unseen, self._layers = [], self._shadows.layers

    def _expect(self, values: Tensor) -> Expected:
        return forcing.with_dynamic_limit(reference.expect(values, self._shadows))

    def _segment(self, place: Place, detail: str) -> Segment:
        return Segment([str(place)], list(self._unseen), [], self._call, detail)
