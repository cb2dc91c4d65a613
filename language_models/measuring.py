"""A language model's own checks. They run it over the text, beside the float model as published."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from etconform.harness import execute
from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.prepared import PreparedCall
from etconform.harness.result import Blame, Check, Outcome, Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.stats import Greedy, LanguageStats
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output
from etconform.language_models import building, cost, source, steps
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.limits import RUINED_KL
from etconform.language_models.request import Request
from etconform.language_models.steps import Step

_GREEDY_PROMPT, _GREEDY_TOKENS = 16, 32
# A program with the flow's weights is this much nearer to the flow's model than the float one is.
_SAME_RECIPE_DB = 3.0
# A masked slot adds exactly nothing, unless the mask is a finite number.
_MOST_CHANGE = 1e-3

# In nats, at one token. It is the cost of 4-bit weights, and far more than half precision's.
_MOST_KL_OF_ROUNDING = 0.5
# Makes the calls on a program that is loaded anew, and gives each row of logits.
Run = Callable[[Sequence[Step]], Iterator[Tensor]]


class _Unsteady(Exception):
    """A later load of the program did not give what the first did."""


def check_reference(request: Request, subject: Subject) -> Sequence[Failure]:
    """Whether the program is meant to compute the flow's model at all."""
    if not _has_run(subject):
        return ()
    original = source.model(request.model)
    reason = building.why_no_verdict(request, building.convention_of(request, original), original)
    if reason := reason or _why_another_recipe(request, subject.made.model, subject.outputs):
        message = f"no verdict: {reason}"
        if not request.cost_only:
            message += "\nName the flow that has the program's recipe, or ask for --cost_only."
        raise Failure(Outcome.SKIPPED, Stage.COMPARE, Blame.CASE, message, "no verdict")
    return ()


def check_language(request: Request, subject: Subject) -> Iterator[Failure]:
    """Holds the program to itself, and then its cost to the limits."""
    if not _has_run(subject):
        return
    attempt = subject.attempt
    original, tokenizer = source.model(request.model), source.tokenizer(request.model)
    whole, text = (
        building.convention_of(request, original),
        source.tokenized(request.text, tokenizer),
    )
    has_verdict = not attempt.found_by(Check.REFERENCE)
    is_wrong = has_verdict and bool(attempt.found_by(Check.OUTPUTS))
    run = functools.partial(_run, whole, subject, is_watched=not is_wrong)
    try:
        if not is_wrong:
            yield from _against_itself(text, whole, subject)
        windows = text.windows(whole.slots, request.max_tokens)
        stats = cost.summary(_scores(windows, whole, original, run))
        stats.greedy = _greedy(text, whole, original, tokenizer, run)
    except _Unsteady as error:
        yield reruns.finding(subject, reruns.VARIES, subject.prepared.calls[0].name, str(error))
        return
    stats.slots, stats.text_tokens = whole.slots, len(text.tokens)
    stats.judged_slots = building.judged_slots(request, whole) if has_verdict else 0
    attempt.facts.language = stats
    if has_verdict and not (is_wrong or request.quantizes):
        yield from _beyond_rounding(stats, subject)
    limits = request.limits
    if request.quantizes and limits.max_kl is None and subject.settings.min_sqnr is None:
        limits = replace(limits, max_kl=RUINED_KL)
    if misses := dict(limits.misses(stats)):
        # With no verdict, nothing says whether the recipe or the program lost it.
        blame = Blame.QUANTIZER if has_verdict and request.quantizes else Blame.CASE
        figure, signature = "; ".join(misses.values()), f"beyond {', '.join(misses)}"
        yield Failure(Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, blame, figure, signature, figure)


def _beyond_rounding(stats: LanguageStats, subject: Subject) -> Iterator[Failure]:
    """With nothing quantized, the float model is the reference for the whole text."""
    if not (worst := max(stats.kl_by_position)) <= _MOST_KL_OF_ROUNDING:
        place = stats.kl_by_position.index(worst) + 1
        detail = f"nothing is quantized, yet its KL divergence is {worst:.3g} at token {place}"
        yield subject.attempt.mismatch("wrong values", f"over the text: {detail}")


def _has_run(subject: Subject) -> bool:
    return len(subject.outputs) == len(subject.prepared.calls)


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
                raise _Unsteady(detail)
        elif isinstance(outputs, Failure):
            raise outputs
        else:
            yield from torch.tensor(outputs[0].values).flatten(0, -2)


def _against_itself(text: source.Text, whole: Convention, subject: Subject) -> Iterator[Failure]:
    """It is as sharp whatever the program's recipe and its budgets."""
    length = min(_GREEDY_PROMPT, whole.slots - 1)
    first = steps.in_pieces("first_prompt", text.prompt(length), 0, length, whole.longest)
    second = list(steps.second_prompt(text, length // 2, whole.longest))
    fresh, again = (torch.stack(list(_run(whole, subject, second, False))) for _ in range(2))
    used = torch.stack(list(_run(whole, subject, [*first, *second], True))[-len(fresh) :])
    name = f"{steps.SECOND_PROMPT}@0"
    if snr := _distance(again, fresh):
        yield reruns.finding(subject, reruns.VARIES, name, f"Two loads give logits {snr} apart.")
    elif snr := _distance(used, fresh):
        detail = (
            f'input set "{name}": its logits depend on the prompt before it\n'
            f"They are {snr} from those that a newly loaded program gives."
        )
        yield subject.attempt.mismatch("a stale cache", detail, name)


def _distance(got: Tensor, wanted: Tensor) -> str:
    """Nothing, if they are as good as equal."""
    if (got - wanted).norm() <= _MOST_CHANGE * wanted.norm():
        return ""
    return f"{error_stats(got.numpy(), wanted.numpy()).snr or -math.inf:.1f} dB"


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
