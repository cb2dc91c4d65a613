"""Checking a module from Python. `etconform` itself offers these names."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness import machine
from etconform.harness.authoring.case_file import drawn_like
from etconform.harness.baselines import gate
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, Plan, RunOptions
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import describe
from etconform.tools.driver import catalog, services

__all__ = ["Flow", "Outcome", "Result", "UsageError", "assert_conforms", "check"]


def check(
    model: Callable[..., Any],
    inputs: Sequence[Any],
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
) -> Result:
    """Lowers a copy of the module, runs it in another process, and judges its outputs.

    A crash or a hang of the backend is a result. Only wrong use raises, as `UsageError`.

    Args:
        model: A module, or a function of the inputs.
        inputs: A tuple of positional inputs, which it is exported and run with.
        flow: A name that `etconform flows` prints, or your own `Flow`.
        kwargs: Keyword inputs, for every call.
        dynamic_shapes: Passed to `torch.export`.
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
    """
    if not callable(model):
        raise UsageError(f"the model must be a module or a function, not {type(model).__name__}")
    for call in (inputs, *more_inputs, *(calibration_inputs or ())):
        if not isinstance(call, tuple | list):
            raise UsageError(f"inputs come in a tuple, such as (x,), not a {type(call).__name__}")
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        # A `ShapesCollection` knows tensors by their identity, which no copy has.
        dynamic_shapes = dynamic_shapes.dynamic_shapes(model, tuple(inputs), kwargs)
    more = [*more_inputs, *_drawn(tuple(inputs), random_inputs, seed)]
    case = Case(model, inputs, kwargs or {}, dynamic_shapes, more, calibration_inputs)
    [declared] = [flow] if isinstance(flow, Flow) else _registered().named([flow], [])
    options = RunOptions(seed, dict(flow_options or {}), stock=stock, require_sharp=require_sharp)
    named_case = NamedCase(name or type(model).__name__, lambda: case)
    batch = Batch(declared.ready(options.flow_options), [named_case], _assess)
    settings = Settings(
        seed, timeout=timeout, memory_limit=machine.memory() // 2, stock=stock, segments=segments
    )
    return services.execute(Plan([batch], settings, options), declared)


def assert_conforms(
    model: Callable[..., Any], inputs: Sequence[Any], flow: str | Flow = "xnnpack", **options: Any
) -> Result:
    """As `check`, but raises `AssertionError` unless the program ran and was right."""
    __tracebackhide__ = True
    result = check(model, inputs, flow, **options)
    if not result.result.passed or result.unexpected:
        raise AssertionError(
            describe(result if result.unexpected else replace(result, standing=None))
        )
    return result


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
