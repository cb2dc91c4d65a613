"""Runs a decoder's program over the text, beside the float model as published."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from etconform.harness import execute
from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.prepared import PreparedCall
from etconform.harness.stats import Greedy, LanguageStats
from etconform.language_models import cost, source, steadiness, steps
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.request import Request
from etconform.language_models.steadiness import Unsteady
from etconform.language_models.steps import Step

_GREEDY_PROMPT, _GREEDY_TOKENS = 16, 32
# Makes the calls on a program that is loaded anew, and gives each row of logits.
Run = Callable[[Sequence[Step]], Iterator[Tensor]]


def against_itself(request: Request, whole: Convention, subject: Subject) -> Iterator[Failure]:
    text = source.tokenized(request.text, source.tokenizer(request.model))
    length = min(_GREEDY_PROMPT, whole.slots - 1)
    first = steps.in_pieces("first_prompt", text.prompt(length), 0, length, whole.longest)
    second = list(steps.second_prompt(text, length // 2, whole.longest))
    fresh, again = (torch.stack(list(_run(whole, subject, second, False))) for _ in range(2))
    used = torch.stack(list(_run(whole, subject, [*first, *second], True))[-len(fresh) :])
    return steadiness.findings(subject, f"{steps.SECOND_PROMPT}@0", fresh, again, used)


def measured(
    request: Request, whole: Convention, subject: Subject, original: Any, is_watched: bool
) -> LanguageStats:
    tokenizer = source.tokenizer(request.model)
    text = source.tokenized(request.text, tokenizer)
    run = functools.partial(_run, whole, subject, is_watched=is_watched)
    windows = text.windows(whole.slots, request.max_tokens)
    stats = cost.summary(_scores(windows, whole, original, run))
    stats.greedy = _greedy(text, whole, original, tokenizer, run)
    stats.text_tokens = len(text.tokens)
    return stats


def _run(
    whole: Convention, subject: Subject, wanted: Sequence[Step], is_watched: bool
) -> Iterator[Tensor]:
    """These calls have no reference. A load that `is_watched` repeats one that has, around them."""
    first = subject.prepared.calls[:1] if is_watched else ()
    calls = [PreparedCall(s.name, "forward", whole.inputs(s.tokens, s.start)) for s in wanted]
    prepared = replace(subject.prepared, calls=[*first, *calls, *first])
    ran = execute.run_program(prepared, subject.runtime, subject.tracker.beside())
    for number, (call, outputs) in enumerate(ran, -len(first)):
        if number not in range(len(calls)):
            for _, detail in reruns.gone_wrong(subject, [(call, outputs)]):
                raise Unsteady(detail)
        elif isinstance(outputs, Failure):
            raise outputs
        else:
            yield from torch.tensor(outputs[0].values).flatten(0, -2)


def _scores(
    windows: list[list[int]], whole: Convention, original: Any, run: Run
) -> Iterator[cost.Score]:
    """Half of each window is prefilled and the rest decoded, if a prefill gives every logit."""
    longest, calls = whole.longest if whole.logits == Logits.EVERY else 1, list[Step]()
    for number, window in enumerate(windows, 1):
        name, half = f"text_{number}_of_{len(windows)}", len(window) // 2
        calls += steps.in_pieces(name, window, 0, half, longest)
        calls += steps.in_pieces(name, window, half, len(window) - 1, 1)
    rows = run(calls)
    for window in windows:
        wanted = original(input_ids=torch.tensor([window[:-1]]), use_cache=False).logits[0]
        for float_logits, following in zip(wanted, window[1:], strict=True):
            yield cost.score(next(rows), float_logits, following)
    # The load ends with a call that is judged.
    next(rows, None)


def _greedy(
    text: source.Text, whole: Convention, original: Any, tokenizer: Any, run: Run
) -> Greedy:
    """The program is fed the float model's choices, which are its own until one differs."""
    tokens = text.prompt(length := min(_GREEDY_PROMPT, whole.slots // 2))
    while len(tokens) < min(length + _GREEDY_TOKENS, whole.slots):
        output = original(input_ids=torch.tensor([tokens]), use_cache=False, logits_to_keep=1)
        tokens = [*tokens, int(output.logits[0, -1].argmax())]
    calls = [
        *steps.in_pieces("greedy", tokens, 0, length, whole.longest),
        *steps.in_pieces("greedy", tokens, length, len(tokens) - 1, 1),
    ]
    wanted = tokens[length:]
    chosen = [int(row.argmax()) for row in run(calls)][-len(wanted) :]
    same = next((at for at, token in enumerate(wanted) if token != chosen[at]), len(wanted))
    parts = tokens[:length], wanted[:same], wanted[same : same + 1], chosen[same : same + 1]
    return Greedy(len(wanted), same, *map(tokenizer.decode, parts))
