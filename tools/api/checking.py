"""Checking a module from Python. `etconform` itself offers these names."""

import atexit
import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness import machine
from etconform.harness.authoring.case_file import drawn_like
from etconform.harness.baselines import gate
from etconform.harness.case import Case
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result
from etconform.harness.running.service import Service
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import describe
from etconform.tools.driver import catalog

__all__ = ["Flow", "Outcome", "Result", "UsageError", "assert_conforms", "check"]

# Each holds some 600 MB, and a new one takes seconds to start.
_MOST_SERVICES = 3
_services: list[tuple[object, Service]] = []
_lock = threading.Lock()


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
    settings = Settings(seed, timeout=timeout, memory_limit=machine.memory() // 2)
    with _lock:
        service = _service(flow, dict(flow_options or {}))
        result = service.run(name or type(model).__name__, case, settings)
    return replace(result, standing=gate.without_baseline(result, strict=True))


def assert_conforms(
    model: Callable[..., Any], inputs: Sequence[Any], flow: str | Flow = "xnnpack", **options: Any
) -> Result:
    """As `check`, but raises `AssertionError` unless the program ran and was right."""
    __tracebackhide__ = True
    result = check(model, inputs, flow, **options)
    if not result.result.passed:
        raise AssertionError(
            describe(result if result.unexpected else replace(result, standing=None))
        )
    return result


def _drawn(inputs: tuple[Any, ...], count: int, seed: int) -> list[tuple[Any, ...]]:
    import torch

    # The caller's own random numbers go on as if nothing had been drawn.
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        return [drawn_like(inputs) for _ in range(count)]


@functools.cache
def _registered() -> catalog.Flows:
    return catalog.Flows()


def _service(flow: str | Flow, options: dict[str, str]) -> Service:
    """The last used comes last."""
    key = (flow, options)
    found = [entry for entry in _services if entry[0] == key and entry[1].alive]
    if not found:
        [chosen] = [flow] if isinstance(flow, Flow) else _registered().named([flow], [])
        found = [(key, Service(chosen.ready(options)))]
    _services[:] = [entry for entry in _services if entry[0] != key] + found
    _close(keep=_MOST_SERVICES)
    return found[0][1]


@atexit.register
def _close(keep: int = 0) -> None:
    while len(_services) > keep:
        _services.pop(0)[1].close()
