"""Cuts a model down while it fails alike. Unlike `reduce`, this keeps its several methods."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from msgspec.structs import replace

from etconform.harness.checks import verdict
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Call, Diagnosis, Run
from etconform.harness.evidence import Attempt
from etconform.harness.flow import Flow
from etconform.harness.fuzzer import reproducers, source
from etconform.harness.fuzzer.model import GETITEM, Method, Model, Step, Tensor, assembled
from etconform.harness.result import Check, Result
from etconform.harness.settings import Settings

# Counted and not timed, so that a seed gives the same findings on a busy machine.
_MOST_EXPERIMENTS = 16

_Parts = tuple[dict[str, Tensor], list[Step], list[Method]]


def shrunk(
    model: Model, failure: Result, flow: Flow, settings: Settings
) -> Diagnosis[tuple[Model, list[Attempt]]]:
    """With its attempts, if it is smaller."""
    evidence = list[Attempt]()
    settings, tried, before = settings.for_experiments(), set[str](), None
    # Segments take several lowerings, and would only name what is being cut out here.
    settings = dataclasses.replace(settings, segments=failure.check == Check.SEGMENTS)
    while model is not before:
        before = model
        cuts = yield from driver.value(Call(_Cuts(model), flow, settings))
        for cut, smaller in cuts if isinstance(cuts, list) else ():
            # What a larger model could not do without, a smaller one seldom can.
            if cut in tried or len(tried) >= _MOST_EXPERIMENTS:
                continue
            tried.add(cut)
            [attempts] = yield [Run(source.named_case(smaller), flow, settings)]
            result = verdict.on_each(attempts)[0]
            is_delegated = bool(result.partitions) >= bool(failure.partitions)
            if result.kind_of_failure == failure.kind_of_failure and is_delegated:
                model, evidence = smaller, attempts
                break
    return model, evidence


def operators(model: Model) -> list[str]:
    return [step.operator for step in model.steps if step.operator != GETITEM]


class _Cuts:
    """Gives each smaller model that eager can run, with a name for what was cut."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __call__(self, _: Any) -> list[tuple[str, Model]]:
        found: dict[str, tuple[str, Model]] = {}
        for cut, parts in self._each():
            with contextlib.suppress(Exception):
                smaller = assembled(*parts)
                results = (value for call in smaller.run() for value in call.values())
                if smaller.steps and all(v.isfinite().all() for v in results if torch.is_tensor(v)):
                    found.setdefault(smaller.digest, (cut, smaller))
        found.pop(self._model.digest, None)
        # Halving comes first, as in a binary search.
        half = len(self._model.steps) / 2
        return sorted(found.values(), key=lambda pair: abs(len(pair[1].steps) - half))

    def _each(self) -> Iterator[tuple[str, _Parts]]:
        model = self._model
        tensors, steps, methods = model.tensors, list(model.steps), list(model.methods)
        values: dict[str, Any] = {}
        for call in model.run():
            values = call | values
        for method in methods:
            others = [other for other in methods if other is not method]
            yield f"no method {method}", (tensors, steps, others)
            for name in (*method.returns, *method.writes):
                yield f"no {name}", self._with(_ends(lambda n, name=name: [] if n == name else [n]))
        for step in steps:
            if not torch.is_tensor(value := values[step.name]):
                continue
            yield f"only {step.name}", (tensors, steps, [Method((step.name,))])
            rest = [other for other in steps if other is not step]
            given = reproducers.like(value, "input")
            yield f"given {step.name}", ({**tensors, step.name: given}, rest, methods)
            for read in (n for n in step.reads[:2] if _shape(values[n]) == value.shape):
                renamed = _ends(lambda n, old=step.name, new=read: [new if n == old else n])
                joined = [other.reading(step.name, read) for other in rest]
                yield f"{read} for {step.name}", (tensors, joined, list(map(renamed, methods)))
        for field, plain in (("dynamic", None), ("channels_last", False)):
            plainer = {name: replace(tensor, **{field: plain}) for name, tensor in tensors.items()}
            yield f"no {field}", (plainer, steps, methods)

    def _with(self, change: Callable[[Method], Method]) -> _Parts:
        model = self._model
        return model.tensors, list(model.steps), list(map(change, model.methods))


def _shape(value: Any) -> object:
    return getattr(value, "shape", None)


def _ends(change: Callable[..., list[str]]) -> Callable[[Method], Method]:
    """Changes each name that a method returns or writes into none or one."""

    def changed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new for name in names for new in change(name))

    return lambda method: Method(changed(method.returns), changed(method.writes))
