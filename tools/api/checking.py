"""Checking a module from Python. `etconform` itself offers these names."""

import functools
import io
import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness import machine
from etconform.harness.authoring.case_file import drawn_like, why_not_calls
from etconform.harness.baselines import gate
from etconform.harness.case import Case, NamedCase
from etconform.harness.cpu import NATIVE, thread_counts
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, Plan, RunOptions
from etconform.harness.processors import known
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.harness.workers.pickling import pickled
from etconform.reporting.formats import model_summary
from etconform.reporting.formats.console import describe
from etconform.reporting.results import merging
from etconform.tools.driver import catalog, services

__all__ = ["Flow", "Outcome", "Result", "UsageError", "assert_conforms", "check"]


def check(
    model: Callable[..., Any],
    inputs: Sequence[Any] = (),
    flow: str | Flow = "xnnpack",
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    more_inputs: Sequence[Sequence[Any]] = (),
    calibration_inputs: Sequence[Sequence[Any]] | None = None,
    random_inputs: int = 0,
    flow_options: Mapping[str, str] | None = None,
    name: str | None = None,
    seed: int = 0,
    timeout: float = Settings.timeout,
    stock: bool = False,
    segments: bool = True,
    require_sharp: bool = False,
    calls: Sequence[tuple[str, Sequence[Any]]] = (),
    export: Callable[[Any, tuple[Any, ...]], Any] | None = None,
    min_sqnr: float | None = None,
    processor: str | Sequence[str] = NATIVE,
    threads: int | Sequence[int] = (),
    memory_check: bool = False,
) -> Result:
    """Lowers a copy of the module, runs it in another process, and judges its outputs.

    A crash or a hang of the backend is a result. Only wrong use raises, as `UsageError`.

    Args:
        model: A module, an `ExportedProgram`, or a function of the inputs.
        inputs: A tuple of positional inputs, which it is exported and run with.
        flow: A name that `etconform flows` prints, or your own `Flow`.
        kwargs: Keyword inputs, for every call.
        dynamic_shapes: Passed to `torch.export`. It may be a dict by method.
        more_inputs: Tuples to run in order, on the same loaded program.
        calibration_inputs: Tuples for the quantizer, in place of those that are run.
        random_inputs: How many more tuples to draw, within the range of the floats in `inputs`.
        flow_options: As `--flow_option`.
        name: The result's `case`. The default is the name of the module's class.
        seed: Of the random inputs.
        timeout: Seconds.
        stock: As `--stock`: take no shortcuts inside torch and ExecuTorch.
        segments: False is `--segments off`: a deep network is judged by its outputs alone.
        require_sharp: Makes a weak pass `unexpected`, so that `assert_conforms` raises.
        calls: Methods and their inputs, called in order. With no `inputs`, they are the only calls.
        export: Your own function from a module and its inputs to a program. It replaces a named
            flow. A `Flow` of yours may still say where the program runs, and at what precision.
        min_sqnr: As `--min_sqnr`: fail if quantizing leaves an output with a lower SQNR, in dB.
        processor: As `--processor`. Of several, the result is the worst, and its `elsewhere` has
            every outcome.
        threads: As `--threads`, and likewise.
        memory_check: As `--memory_check`.
    """
    if min_sqnr is not None and not (isinstance(min_sqnr, int | float) and math.isfinite(min_sqnr)):
        raise UsageError(f"min_sqnr must be a number of decibels, not {min_sqnr!r}")
    if not callable(model):
        raise UsageError(f"the model must be a module or a function, not {type(model).__name__}")
    for call in (inputs, *more_inputs, *(calibration_inputs or ())):
        if not isinstance(call, tuple | list):
            raise UsageError(f"inputs come in a tuple, such as (x,), not a {type(call).__name__}")
    if reason := why_not_calls(calls):
        raise UsageError(f"calls {reason}")
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        # A `ShapesCollection` knows tensors by their identity, which no copy has.
        dynamic_shapes = dynamic_shapes.dynamic_shapes(model, tuple(inputs), kwargs)
    more = list(more_inputs)
    if calls and not inputs:
        rounds = _drawn(tuple(args for _, args in calls), random_inputs, seed)
        calls = [*calls, *((c[0], a) for r in rounds for c, a in zip(calls, r, strict=True))]
    else:
        more += _drawn(tuple(inputs), random_inputs, seed)
    case = Case(
        _sendable(model),
        inputs,
        kwargs or {},
        dynamic_shapes,
        more,
        calibration_inputs,
        calls=calls,
    )
    if export:
        flow = _exporting(flow, export)
    [declared] = [flow] if isinstance(flow, Flow) else _registered().named([flow], [])
    options = RunOptions(seed, dict(flow_options or {}), stock=stock, require_sharp=require_sharp)
    options = replace(
        options,
        processors=known.names([processor] if isinstance(processor, str) else processor),
        threads=thread_counts(threads if isinstance(threads, Sequence) else [threads]),
        memory_check=memory_check,
    )
    named_case = NamedCase(name or type(model).__name__, lambda: case)
    ready = catalog.executing(declared.ready(options.flow_options), options)
    if isinstance(flow, Flow):
        ready = _registered().with_every_catalogue(ready)
    settings = Settings(seed, timeout=timeout, memory_limit=machine.memory() // 2, stock=stock)
    settings = replace(settings, segments=segments, summarize=True, min_sqnr=min_sqnr)
    plan = Plan([Batch(ready, [named_case], _assess)], options.placing(settings), options)
    results = services.execute(plan, declared)
    worst = max(results, key=lambda result: (merging.badness(result), result.weak))
    if results[1:]:
        worst.elsewhere = {result.column: result.result.name for result in results}
    return worst


def assert_conforms(
    model: Callable[..., Any],
    inputs: Sequence[Any] = (),
    flow: str | Flow = "xnnpack",
    **options: Any,
) -> Result:
    """As `check`, but raises `AssertionError` unless the program ran and was right."""
    __tracebackhide__ = True
    result = check(model, inputs, flow, **options)
    if not result.result.passed or result.unexpected or result.broken:
        shown = result if result.unexpected else replace(result, standing=None)
        raise AssertionError("\n".join([describe(shown), *model_summary.warnings(result)]))
    return result


@dataclass(frozen=True)
class _SentFunction:
    """Equal while the function and all that it refers to are, so its flow's process is kept."""

    data: bytes

    def __call__(self, *args: Any) -> Any:
        return pickle.loads(self.data)(*args)


def _exporting(flow: str | Flow, export: Callable[..., Any]) -> Flow:
    if not callable(export):
        raise UsageError(f"export must be a function, not {type(export).__name__}")
    if flow.delegates if isinstance(flow, Flow) else flow != "xnnpack":
        raise UsageError("export lowers the model, so give it no flow that lowers too")
    base = flow if isinstance(flow, Flow) else Flow("export")
    return replace(base, export=_SentFunction(pickled(export)))


@dataclass(frozen=True)
class _SentProgram:
    """An `ExportedProgram` cannot be pickled. This arrives as one."""

    data: io.BytesIO

    def __reduce__(self) -> Any:
        import torch

        return torch.export.load, (self.data,)


def _sendable(model: Any) -> Any:
    import torch

    if not isinstance(model, torch.export.ExportedProgram):
        return model
    torch.export.save(model, data := io.BytesIO())
    data.seek(0)
    return _SentProgram(data)


def _assess(result: Result) -> None:
    result.standing = gate.without_baseline(result, strict=True)


def _drawn(inputs: tuple[Any, ...], count: int, seed: int) -> list[tuple[Any, ...]]:
    import torch

    # The caller's own random numbers go on as if nothing had been drawn.
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        return [drawn_like(inputs) for _ in range(count)]


@functools.cache
def _registered() -> catalog.Flows:
    return catalog.Flows()
