"""A language model's own checks: whether it has a reference, and what quantizing cost it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.stats import LanguageStats
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output
from etconform.language_models import continuing, source, transcribing
from etconform.language_models.building import Basis
from etconform.language_models.encoder_decoder import ENCODER
from etconform.language_models.limits import RUINED_KL
from etconform.language_models.request import Request
from etconform.language_models.steadiness import Unsteady

# A program with the flow's weights is this much nearer to the flow's model than the float one is.
_SAME_RECIPE_DB = 3.0
# In nats, at one token. It is the cost of 4-bit weights, and far more than half precision's.
_MOST_KL_OF_ROUNDING = 0.5
# In dB.
_SAME_BUT_FOR_ROUNDING = 60.0
_SCALED = (
    "Its logits are {:.4g} times the model's, so its exporter has left out a scaling, as "
    "optimum-executorch does with T5. Greedy decoding writes the same text, and sampling does not."
)


def check_reference(request: Request, subject: Subject) -> Sequence[Failure]:
    """Whether the program is meant to compute the model at all."""
    if not _has_run(subject):
        return ()
    model = subject.made.model
    if reason := _basis(subject).no_verdict or _why_another_recipe(request, model, subject.outputs):
        message = f"no verdict: {reason}"
        if not request.cost_only:
            message += "\nName the flow that has the program's recipe, or ask for --cost_only."
        raise Failure(Outcome.SKIPPED, Stage.COMPARE, Blame.CASE, message, "no verdict")
    return ()


def check_language(request: Request, subject: Subject) -> Iterator[Failure]:
    """Holds the program's weights to the model, the program to itself, and its cost to limits."""
    if not _has_run(subject):
        return
    attempt, basis, original = subject.attempt, _basis(subject), source.model(request.model)
    has_verdict = not attempt.found_by(Check.REFERENCE)
    is_wrong = has_verdict and bool(attempt.found_by(Check.OUTPUTS))
    for layer, count in basis.recipe.strays.items() if has_verdict else ():
        detail = f"{count} of the weights that it holds for {layer} are not the model's"
        yield attempt.mismatch("another model", detail)
    if is_wrong and (factor := _common_factor(subject)):
        attempt.notes.append(_SCALED.format(factor))
        attempt.failures[:] = [replace(one, blame=Blame.PIPELINE) for one in attempt.failures]
    kind = transcribing if original.config.is_encoder_decoder else continuing
    try:
        if not is_wrong:
            yield from kind.against_itself(request, basis.whole, subject)
        stats = kind.measured(request, basis.whole, subject, original, not is_wrong)
    except Unsteady as error:
        yield reruns.finding(subject, reruns.VARIES, subject.prepared.calls[0].name, str(error))
        return
    stats.slots, stats.judged_slots = basis.whole.slots, basis.judged_slots if has_verdict else 0
    stats.recipe = str(basis.recipe) if has_verdict else ""
    attempt.facts.language = stats
    quantizes = request.quantizes or request.expects_a_recipe or basis.recipe.quantizes
    if has_verdict and not is_wrong:
        yield from _over_the_text(stats, subject, quantizes)
    limits = request.limits
    has_least_sqnr = request.quantizes and subject.settings.min_sqnr is not None
    if quantizes and limits.max_kl is None and not has_least_sqnr:
        limits = replace(limits, max_kl=RUINED_KL)
    if misses := dict(limits.misses(stats)):
        # With no verdict, nothing says whether the recipe or the program lost it.
        blame = Blame.QUANTIZER if has_verdict and quantizes else Blame.CASE
        figure, signature = "; ".join(misses.values()), f"beyond {', '.join(misses)}"
        yield Failure(Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, blame, figure, signature, figure)


def _common_factor(subject: Subject) -> float | None:
    """That by which all its logits are the model's, if they are wrong in no other way."""
    calls = [call for call in subject.prepared.calls if call.method != ENCODER]
    got, wanted = (
        np.concatenate([outputs[0].values.ravel() for outputs in side])
        for side in ([subject.outputs[c.name] for c in calls], [c.expected for c in calls])
    )
    if got.shape != wanted.shape or not (factor := float(got @ wanted / (wanted @ wanted))) > 2:
        return None
    return (
        factor if (error_stats(got / factor, wanted).snr or 0.0) > _SAME_BUT_FOR_ROUNDING else None
    )


def _basis(subject: Subject) -> Basis:
    return subject.made.model.built.module.basis


def _over_the_text(stats: LanguageStats, subject: Subject, quantizes: bool) -> Iterator[Failure]:
    """With nothing quantized, the float model is the reference for the whole text."""
    place = stats.kl_by_position.index(worst := max(stats.kl_by_position)) + 1
    if not math.isfinite(worst):
        detail = f"its logits are NaN or infinite at token {place}"
    elif not quantizes and worst > _MOST_KL_OF_ROUNDING:
        detail = f"nothing is quantized, yet its KL divergence is {worst:.3g} at token {place}"
    else:
        return
    yield subject.attempt.mismatch("wrong values", f"over the text: {detail}")


def _has_run(subject: Subject) -> bool:
    return len(subject.outputs) == len(subject.prepared.calls)


def _why_another_recipe(
    request: Request, model: Model, outputs: Mapping[str, Sequence[Output]]
) -> str | None:
    """A quantized model's budgets may be wide enough to pass any recipe, so they cannot tell."""
    if not (request.program and request.quantizes):
        return None
    for name, (got, *_) in outputs.items():
        flows, floats = model.expected[name][0].values, model.eager[name][0].values
        if got.values.shape != flows.shape:
            return None
        nearness, floats_nearness = (error_stats(a, flows).snr for a in (got.values, floats))
        if nearness is None or nearness >= (floats_nearness or 0.0) + _SAME_RECIPE_DB:
            return None
    return (
        "the program is hardly nearer to the flow's quantized model than the float model is. "
        "It was quantized by another recipe, or it is wrong"
    )
