"""From a request to a case."""

import importlib
from dataclasses import replace
from typing import Any

import torch

from etconform.harness.case import Case
from etconform.harness.errors import BadCase
from etconform.language_models import convention, source, steps
from etconform.language_models.convention import Convention
from etconform.language_models.decoder import Cache, CustomCache, Decoder
from etconform.language_models.request import (
    LONGEST,
    SLOTS,
    SLOTS_OF_A_PROGRAM,
    SLOTS_ONE_AT_A_TIME,
    Request,
)

# A program holds each weight at least once, so one that is smaller than this share is narrower.
_LEAST_SHARE = 0.95


def case(request: Request) -> Case:
    text = source.tokenized(request.text, source.tokenizer(request.model))
    model = source.model(request.model)
    if request.custom_ops or request.program:
        # Each registers its kernels with the runtime.
        importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
        importlib.import_module("executorch.kernels.quantized")
    whole = convention_of(request, model)
    slots = judged_slots(request, whole)
    shortened = replace(whole, slots=slots, longest=min(whole.longest, slots - 1))
    calls = list(steps.judged(text, slots, shortened.longest, slots == whole.slots))
    if why_no_verdict(request, whole, model):
        # Only the cost will count, and a case needs one call.
        del calls[1:]
    kind = CustomCache if request.custom_ops else Cache
    decoder = Decoder(model, shortened, text.prompt(min(slots, SLOTS)), kind)
    first, *more = (shortened.inputs(call.tokens, call.start) for call in calls)
    names = [call.name for call in calls]
    return Case(
        decoder, first, {}, shortened.dynamic_shapes(), more, gives_scores=True, names=names
    )


def convention_of(request: Request, model: Any) -> Convention:
    if request.program:
        return convention.of_program(request.program[0], model.config, request.context)
    most = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    slots = request.context or min(SLOTS_ONE_AT_A_TIME if request.static else SLOTS, most or SLOTS)
    if most and slots > most:
        raise BadCase(f"--context is {slots}, and the model has {most} positions")
    return Convention(slots, 1 if request.static else min(LONGEST, slots - 1))


def judged_slots(request: Request, whole: Convention) -> int:
    usual = SLOTS_OF_A_PROGRAM if whole.longest > 1 else SLOTS_ONE_AT_A_TIME
    return min(whole.slots, request.context or usual)


def why_no_verdict(request: Request, whole: Convention, model: Any) -> str | None:
    """What shows, before anything runs, that the flow's model is not the program's."""
    if request.cost_only:
        return "--cost_only"
    if (dtype := whole.dtypes[-1]) != torch.float32:
        return f"the program computes in {dtype}, and the reference in float32"
    size = sum(path.stat().st_size for path in request.program)
    weights = sum(weight.nbytes for weight in model.parameters())
    if request.program and not request.quantizes and size < _LEAST_SHARE * weights:
        sizes = f"{size / 1e6:.3g} MB, for {weights / 1e6:.3g} MB of float32 weights"
        return f"the program is quantized ({sizes}), and the flow is not"
    return None
