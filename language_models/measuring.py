"""After the verdict: runs the program over the text, beside the float model as it was published."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from etconform.harness import execute
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import NOT_RUN, Blame, Greedy, LanguageStats, Outcome, Result, Stage
from etconform.harness.sources.prepare import Model
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output
from etconform.language_models import building, cost, source, steps
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.request import Request
from etconform.language_models.steps import Step

_GREEDY_PROMPT, _GREEDY_TOKENS = 16, 32
# A program with the flow's weights is this much nearer to the flow's model than the float one is.
_SAME_RECIPE_DB = 3.0
# A masked slot adds exactly nothing, unless the mask is a finite number.
_MOST_CHANGE = 1e-3

# Makes the calls on a program that is loaded anew, and gives each row of logits.
Run = Callable[[Sequence[Step]], Iterator[Tensor]]


def measure(
    request: Request,
    model: Model,
    prepared: Prepared,
    executor: Executor,
    outputs: Mapping[str, Sequence[Output]],
    tracker: Tracker,
) -> None:
    result = tracker.result
    if not (result.result.passed or result.result == Outcome.OUTPUT_MISMATCH_FAIL):
        return
    original, tokenizer = source.model(request.model), source.tokenizer(request.model)
    whole = building.convention_of(request, original)
    reason = building.why_no_verdict(request, whole, original)
    if reason := reason or _why_another_recipe(request, model, outputs):
        _withdraw_verdict(result, reason)
    run = _runner(whole, prepared, executor, tracker)
    text = source.tokenized(request.text, tokenizer)
    try:
        if not result.result.failed and (detail := _why_stale(text, whole, run)):
            execute.mismatch("a stale cache", detail, tracker).end(result)
            result.input_sets[f"{steps.SECOND_PROMPT}@0"] = result.result.name
        windows = text.windows(whole.slots, request.max_tokens)
        stats = cost.summary(_scores(windows, whole, original, run))
        stats.greedy = _greedy(text, whole, original, tokenizer, run)
    except Failure as failure:
        if result.result.failed and failure.blame:
            return
        raise
    stats.slots, stats.text_tokens = whole.slots, len(text.tokens)
    stats.judged_slots = 0 if reason else building.judged_slots(request, whole)
    result.language = stats
    _apply_limits(request, stats, result)


def _runner(whole: Convention, prepared: Prepared, executor: Executor, tracker: Tracker) -> Run:
    def progress(so_far: Result, name: str | None) -> None:
        tracker.progress(replace(tracker.result, stage=so_far.stage), name)

    # So that the result keeps the times and the stage of the verdict.
    aside = Tracker(replace(tracker.result, times={}), tracker.delegates, progress)
    aside.prebuilt = tracker.prebuilt

    def run(wanted: Sequence[Step]) -> Iterator[Tensor]:
        calls = [PreparedCall(s.name, "forward", whole.inputs(s.tokens, s.start)) for s in wanted]
        for _, outputs in execute.run_program(replace(prepared, calls=calls), executor, aside):
            if isinstance(outputs, Failure):
                raise outputs
            yield from torch.tensor(outputs[0].values).flatten(0, -2)

    return run


def _why_stale(text: source.Text, whole: Convention, run: Run) -> str | None:
    """The program against itself, which is as sharp whatever its recipe and its budgets."""
    length = min(_GREEDY_PROMPT, whole.slots - 1)
    first = steps.in_pieces("first_prompt", text.prompt(length), 0, length, whole.longest)
    second = list(steps.second_prompt(text, length // 2, whole.longest))
    fresh, again = (torch.stack(list(run(second))) for _ in range(2))
    used = torch.stack(list(run([*first, *second]))[-len(fresh) :])
    if not fresh.equal(again) or (used - fresh).norm() <= _MOST_CHANGE * fresh.norm():
        return None
    snr = error_stats(used.numpy(), fresh.numpy()).snr or -math.inf
    return (
        f'input set "{steps.SECOND_PROMPT}@0": its logits depend on the prompt before it\n'
        f"They are {snr:.1f} dB from those that a newly loaded program gives."
    )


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


def _withdraw_verdict(result: Result, reason: str) -> None:
    message = f"no verdict: {reason}"
    if reason != "--cost_only":
        message += "\nName the flow that has the program's recipe, or ask for --cost_only."
    Failure(Outcome.SKIPPED, Stage.COMPARE, Blame.CASE, message, "no verdict").end(result)
    result.input_sets, result.outputs = dict.fromkeys(result.input_sets, NOT_RUN), []
    # A replay would judge it after all.
    result.artifact = result.segments = None


def _apply_limits(request: Request, stats: LanguageStats, result: Result) -> None:
    if not (misses := dict(request.limits.misses(stats))):
        return
    figure = "; ".join(misses.values())
    if result.result.failed:
        result.error += f"\n{figure}"
        return
    # With no verdict, nothing says whether the recipe or the program lost it.
    blame = Blame.QUANTIZER if result.result.passed and request.quantizes else Blame.CASE
    message, mark = f"{figure}\n{result.error}".strip(), f"beyond {', '.join(misses)}"
    Failure(Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, blame, message, mark, figure).end(result)
