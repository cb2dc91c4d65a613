"""Checking a module from Python. `etconform` itself offers these names."""

import functools
import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness import options
from etconform.harness.authoring.case_file import drawn_like, is_a_metric, why_not_calls
from etconform.harness.baselines import gate
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError, unknown
from etconform.harness.flow import Flow
from etconform.harness.plan import Plan, Workload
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
    name: str | None = None,
    calls: Sequence[tuple[str, Sequence[Any]]] = (),
    export: Callable[[Any, tuple[Any, ...]], Any] | None = None,
    metric: Callable[[Any, Any], Any] | None = None,
    **keywords: Any,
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
        name: The result's `case`. The default is the name of the module's class.
        calls: Methods and their inputs, called in order. With no `inputs`, they are the only calls.
        export: Your own function from a module and its inputs to a program. It replaces a named
            flow. A `Flow` of yours may still say where the program runs, and at what precision.
        metric: Your own measure of the program's output against the float model's. Higher is
            better. `min_metric` holds its worst value.
        keywords: Options, as their flags: `seed`, `timeout`, `min_sqnr`, `min_top1` and
            others. Of several in `processor` or `threads`, the result is the worst, and its
            `elsewhere` has every outcome.
    """
    taken = [name for name, option in options.declared(Settings).items() if option.keyword]
    for keyword in keywords.keys() - taken:
        raise unknown("keyword", keyword, taken)
    settings = replace(options.read(Settings, keywords), has_models=True)
    if not callable(model):
        raise UsageError(f"the model must be a module or a function, not {type(model).__name__}")
    for call in (inputs, *more_inputs, *(calibration_inputs or ())):
        if not isinstance(call, tuple | list):
            raise UsageError(f"inputs come in a tuple, such as (x,), not a {type(call).__name__}")
    if reason := why_not_calls(calls):
        raise UsageError(f"calls {reason}")
    if not is_a_metric(metric) and (metric is not None or settings.min_metric is not None):
        raise UsageError("metric must be a function of the program's output and the model's")
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        # A `ShapesCollection` knows tensors by their identity, which no copy has.
        dynamic_shapes = dynamic_shapes.dynamic_shapes(model, tuple(inputs), kwargs)
    more = list(more_inputs)
    if calls and not inputs:
        rounds = _drawn(tuple(args for _, args in calls), random_inputs, settings.seed)
        calls = [*calls, *((c[0], a) for r in rounds for c, a in zip(calls, r, strict=True))]
    else:
        more += _drawn(tuple(inputs), random_inputs, settings.seed)
    case = Case(
        _sendable(model),
        inputs,
        kwargs or {},
        dynamic_shapes,
        more,
        calibration_inputs,
        calls=calls,
        metric=metric,
    )
    if export:
        flow = _exporting(flow, export)
    [declared] = [flow] if isinstance(flow, Flow) else _registered().named([flow], [])
    named_case = NamedCase(name or type(model).__name__, lambda: case)
    ready = declared.ready(settings.flow_options)
    if isinstance(flow, Flow):
        ready = _registered().with_every_catalogue(ready)
    ready = catalog.executing(ready, settings)
    plan = Plan([Workload(ready, [named_case], _assess)], settings)
    results = services.execute(plan, declared)
    worst = max(results, key=lambda result: (merging.badness(result), result.weak))
    if results[1:]:
        worst.elsewhere = {result.column: result.result.name for result in results}
    return worst


def assert_conforms(
    model: Callable[..., Any],
    inputs: Sequence[Any] = (),
    flow: str | Flow = "xnnpack",
    **keywords: Any,
) -> Result:
    """As `check`, but raises `AssertionError` unless the program ran and was right."""
    __tracebackhide__ = True
    result = check(model, inputs, flow, **keywords)
    is_done = result.result.passed or keywords.get("lower_only")
    if not is_done or result.unexpected or result.broken:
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
