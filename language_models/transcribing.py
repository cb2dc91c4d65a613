"""Runs an encoder-decoder's program on each input, beside the float model as published."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from etconform.harness import execute
from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.prepared import PreparedCall
from etconform.harness.stats import LanguageStats, Written
from etconform.language_models import cost, encoder_decoder, encoder_inputs, source, steadiness
from etconform.language_models.convention import Convention
from etconform.language_models.encoder_decoder import DECODER, ENCODER
from etconform.language_models.request import Request


class _Load:
    """A program that is loaded anew, and whose next call may depend on what the last gave."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._made, self._waiting = (
            subject,
            list[PreparedCall](),
            list[PreparedCall](),
        )
        self._ran: Iterator[execute.Ran] | None = None

    def __call__(self, calls: Sequence[PreparedCall]) -> list[Tensor]:
        subject, repeated = self._subject, 0
        if self._ran and subject.runtime.takes_further_calls:
            self._waiting += reversed(calls)
        else:
            # An executor that takes all its calls at once must make the earlier ones again.
            prepared, repeated = (
                replace(subject.prepared, calls=[*self._made, *calls]),
                len(self._made),
            )
            further = iter(self._waiting.pop, None)
            self._ran = execute.run_program(
                prepared, subject.runtime, subject.tracker.beside(), further
            )
        self._made += calls
        given = []
        for call, outputs in itertools.islice(self._ran, repeated + len(calls)):
            if isinstance(outputs, Failure):
                raise outputs
            for _, detail in reruns.gone_wrong(subject, [(call, outputs)] if call.expected else []):
                raise steadiness.Unsteady(detail)
            given.append(torch.tensor(outputs[0].values))
        return given[repeated:]


def _decoding(
    name: str, tokens: Sequence[int], encoded: Tensor, start: int = 0
) -> list[PreparedCall]:
    return [
        PreparedCall(f"{name}@{at}", DECODER, encoder_decoder.inputs(token, encoded, at))
        for at, token in enumerate(tokens, start)
    ]


def against_itself(request: Request, whole: Convention, subject: Subject) -> Iterator[Failure]:
    """The second input is the first backwards, so that every model has one."""
    encode, *decodes = subject.prepared.calls
    first = [encode, *itertools.takewhile(lambda call: call.method == DECODER, decodes)]
    tokens, name = [int(call.inputs[0]) for call in first[1:3]], "second_input"
    backwards = PreparedCall(name, ENCODER, [encode.inputs[0].flip(-1)])

    def after(earlier: Sequence[PreparedCall]) -> Tensor:
        load = _Load(subject)
        *_, encoded = load([*earlier, backwards])
        return torch.cat(load(_decoding(name, tokens, encoded)))

    unjudged = [replace(call, expected=()) for call in first]
    return steadiness.findings(subject, f"{name}@0", after([]), after([]), after(unjudged))


def measured(
    request: Request, whole: Convention, subject: Subject, original: Any, is_watched: bool
) -> LanguageStats:
    """The program is fed the float model's text, and then writes its own."""
    tokenizer, scores, written = source.tokenizer(request.model), list[cost.Score](), []
    # A call that has a reference shows whether this load is as the first was.
    watched = subject.prepared.calls[1:2] if is_watched else []
    for number, given in enumerate(encoder_inputs.of(request, original.config, whole.longest), 1):
        if (most := min(whole.slots, request.max_tokens - len(scores))) <= 0:
            warning = f"The cost leaves out input {number} and those after it. Raise --max_tokens."
            subject.attempt.facts.warnings.append(warning)
            break
        name, load = f"input_{number}", _Load(subject)
        floats = original.get_encoder()(given).last_hidden_state
        wanted = encoder_decoder.written_by(original, floats, most)
        *_, encoded = load([*watched, PreparedCall(name, ENCODER, [given])])
        rows = [logits[0, 0] for logits in load(_decoding(name, wanted[:-1], encoded))]
        scores += map(
            cost.score, rows, encoder_decoder.logits_of(original, floats, wanted[:-1]), wanted[1:]
        )
        own = wanted[:1]
        while len(own) <= most and original.config.eos_token_id not in own[1:]:
            if len(own) <= len(rows) and own == wanted[: len(own)]:
                logits = rows[len(own) - 1]
            else:
                [logits] = load(_decoding(name, own[-1:], encoded, len(own) - 1))
            own.append(int(logits.argmax()))
        texts = (tokenizer.decode(one, skip_special_tokens=True).strip() for one in (wanted, own))
        written.append(Written(*texts))
    stats = cost.summary(scores)
    stats.text_tokens, stats.written = len(scores), written
    stats.word_error_rate = cost.word_error_rate(written)
    return stats
