"""From a request to a case."""

import importlib
import itertools
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.export import Dim

from etconform.harness.case import Case
from etconform.harness.errors import BadCase
from etconform.language_models import (
    convention,
    encoder_decoder,
    encoder_inputs,
    recipe,
    source,
    steps,
)
from etconform.language_models.convention import Convention
from etconform.language_models.decoder import Cache, CustomCache, Decoder
from etconform.language_models.encoder_decoder import DECODER, ENCODER
from etconform.language_models.recipe import Recipe
from etconform.language_models.request import (
    LONGEST,
    LONGEST_LINE,
    SLOTS,
    SLOTS_AFTER_AN_ENCODER,
    SLOTS_OF_A_PROGRAM,
    SLOTS_ONE_AT_A_TIME,
    Request,
)

# A program holds each weight at least once, so one that is smaller than this share is narrower.
_LEAST_SHARE = 0.95


@dataclass(frozen=True)
class Basis:
    """What a case's checks need to know of how it was built. Its module has it as `basis`.

    Attributes:
        whole: How the program is called.
        no_verdict: What shows, before anything runs, that the model is not the program's.
    """

    whole: Convention
    judged_slots: int
    recipe: Recipe
    no_verdict: str


def case(request: Request) -> Case:
    model = source.model(request.model)
    if request.audio and not (model.config.is_encoder_decoder and source.hears(model.config)):
        raise BadCase(f"{request.model} reads text, and takes no --audio")
    if request.custom_ops or request.program:
        # Each registers its kernels with the runtime.
        importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
        importlib.import_module("executorch.kernels.quantized")
    return (_of_encoder_decoder if model.config.is_encoder_decoder else _of_decoder)(request, model)


def _of_decoder(request: Request, model: Any) -> Case:
    if request.limits.max_wer is not None:
        raise BadCase(f"--max_wer is for an encoder-decoder, and {request.model} is a decoder")
    text = source.tokenized(request.text, source.tokenizer(request.model))
    if request.program:
        whole = convention.of_program(request.program[0], model.config, request.context)
    else:
        most = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        slots = _own_slots(request, SLOTS_ONE_AT_A_TIME if request.static else SLOTS, most)
        whole = Convention(slots, 1 if request.static else min(LONGEST, slots - 1))
    usual = SLOTS_OF_A_PROGRAM if whole.longest > 1 else SLOTS_ONE_AT_A_TIME
    slots = min(whole.slots, request.context or usual)
    shortened = replace(whole, slots=slots, longest=min(whole.longest, slots - 1))
    calls = list(steps.judged(text, slots, shortened.longest, slots == whole.slots))
    kind = CustomCache if request.custom_ops else Cache
    decoder = Decoder(model, shortened, text.prompt(min(slots, SLOTS)), kind)
    if _settle(decoder, request, whole, slots).no_verdict:
        # Only the cost will count, and a case needs one call.
        del calls[1:]
    first, *more = (shortened.inputs(call.tokens, call.start) for call in calls)
    names = [call.name for call in calls]
    return Case(
        decoder, first, {}, shortened.dynamic_shapes(), more, gives_scores=True, names=names
    )


def _of_encoder_decoder(request: Request, model: Any) -> Case:
    if request.custom_ops or request.static:
        raise BadCase("--custom_ops and --static are for a model that has a decoder alone")
    config, most = model.config, getattr(model.config, "max_target_positions", None)
    if request.program:
        whole = convention.of_encoder_decoder(request.program[0], config, request.context)
        whole = replace(whole, slots=min(whole.slots, most or whole.slots))
    else:
        whole = Convention(_own_slots(request, SLOTS_OF_A_PROGRAM, most), LONGEST_LINE)
    slots = min(whole.slots, request.context or SLOTS_AFTER_AN_ENCODER)
    module = encoder_decoder.of(model, slots if request.program else whole.slots)
    hears = source.hears(config)
    # The budgets of one window take longer than all the rest.
    given = list(itertools.islice(encoder_inputs.of(request, config, whole.longest), 2 - hears))
    encoded = list(map(module.encoder, given))
    texts = [encoder_decoder.written_by(model, one, slots) for one in encoded]
    module.check(encoded[0], texts[0][:slots])
    calls: dict[str, tuple[str, Any]] = {}
    for prefix, count, one, states, text in zip(
        ("", "second_"), (slots, 2), given, encoded, texts, strict=False
    ):
        calls[f"{prefix}encode"] = ENCODER, [one]
        for at, token in enumerate(itertools.islice(itertools.cycle(text), count)):
            name = "last_slot" if at == whole.slots - 1 else "decode"
            calls[f"{prefix}{name}@{at}"] = DECODER, encoder_decoder.inputs(token, states, at)
    if _settle(module, request, whole, slots).no_verdict:
        calls = dict(itertools.islice(calls.items(), 2))
    length = {1: Dim("length", min=encoder_inputs.FEWEST_TOKENS, max=whole.longest)}
    shapes = None if hears else {ENCODER: (length,), DECODER: (None, length, None)}
    return Case(module, dynamic_shapes=shapes, calls=list(calls.values()), names=list(calls))


def _own_slots(request: Request, usual: int, most: int | None) -> int:
    slots = request.context or min(usual, most or usual)
    if most and slots > most:
        raise BadCase(f"--context is {slots}, and the model has {most} positions")
    return slots


def _settle(module: Any, request: Request, whole: Convention, slots: int) -> Basis:
    """Gives the module its basis, and the recipe that the program has."""
    found, reason = Recipe(), ""
    if request.cost_only:
        reason = "--cost_only"
    elif (dtype := whole.dtypes[-1]) != torch.float32:
        reason = f"the program computes in {dtype}, and the reference in float32"
    elif request.program and not request.quantizes:
        found = recipe.read_into(module.model, request.program)
        for cache in module.caches:
            cache.rounding = found.cache
        reason = _why_unread(request, found)
    module.basis = Basis(whole, slots, found, reason)
    return module.basis


def _why_unread(request: Request, found: Recipe) -> str:
    size = sum(path.stat().st_size for path in request.program)
    if size < _LEAST_SHARE * found.least_bytes:
        sizes = f"{size / 1e6:.3g} MB, and the weights would take {found.least_bytes / 1e6:.3g}"
        return f"the program is quantized in a way that cannot be read from it: it has {sizes}"
    if 2 * len(found.strays) > found.schemes.total() > 1:
        return "its weights are not the model's, each rounded to the nearest step"
    if request.expects_a_recipe and not found.schemes:
        return "it has another recipe than the flow: none of the model's weights is quantized in it"
    return ""
