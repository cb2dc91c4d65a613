"""The forms near a case, in which a backend that declines it as written may take it."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import torch

from etconform.harness.authoring import variations
from etconform.harness.authoring.tensors import Size, TensorSpec
from etconform.harness.case import FORM, Case, NamedCase
from etconform.harness.errors import BadCase


def _of_rank_4(spec: TensorSpec) -> TensorSpec:
    is_small = not spec.is_weight and spec.dtype.is_floating_point
    return replace(spec, shape=(1,) * (4 - len(spec.shape)) + spec.shape) if is_small else spec


def _of_rank_2(spec: TensorSpec) -> TensorSpec:
    leading = [size for size in spec.shape[:-1] if isinstance(size, int)]
    if spec.is_weight or len(spec.shape) <= 2 or len(leading) < len(spec.shape) - 1:
        return spec
    return replace(spec, shape=(math.prod(leading), spec.shape[-1]), channels_last=False)


def _in_int32(spec: TensorSpec) -> TensorSpec:
    return replace(spec, dtype=torch.int32) if spec.dtype == torch.int64 else spec


def _static(spec: TensorSpec) -> TensorSpec:
    sizes = (s.example * s.multiple if isinstance(s, Size) else s for s in spec.shape)
    return replace(spec, shape=tuple(sizes))


def _with_a_constant(case: Case) -> Case:
    """One input must stay, or there would be nothing to compute."""
    is_possible = ("weight", "last") in variations.applicable(case)
    return variations.with_weight(case, "last") if is_possible else case


def _each(change: Callable[[TensorSpec], TensorSpec]) -> Callable[[Case], Case]:
    return lambda case: variations.rewrite(case, change)


# Each with the parameter that it would override.
_CHANGES: Mapping[str, tuple[str, Callable[[Case], Case]]] = {
    "batch_one": ("batch", lambda case: variations.with_batch(case, "one")),
    "channels_last": ("layout", lambda case: variations.with_layout(case, "channels_last")),
    "static": ("batch", _each(_static)),
    "constant": ("weight", _with_a_constant),
    "inputs": ("weight", _each(lambda spec: replace(spec, is_weight=False))),
    "rank_4": ("batch", _each(_of_rank_4)),
    "rank_2": ("batch", _each(_of_rank_2)),
    "int32": ("dtype", _each(_in_int32)),
    "float16": ("dtype", lambda case: variations.with_dtype(case, torch.float16)),
    "dynamic": ("batch", lambda case: variations.with_batch(case, "dynamic")),
}
# Nearest first. Their names are part of case ids, and so of baselines.
FORMS = (*_CHANGES, "batch_one+channels_last")


def in_form(case: NamedCase, form: str) -> NamedCase | None:
    """None if it has no forms, or one of its parameters asks for another."""
    if not case.has_forms or form not in FORMS:
        return None
    if any(_CHANGES[name][0] in case.params for name in form.split("+")):
        return None
    build = functools.partial(_built, case.build, form)
    return replace(case, build=build, params={**case.params, FORM: form}, has_forms=False)


def nearby(case: NamedCase) -> Iterator[NamedCase]:
    return filter(None, (in_form(case, form) for form in FORMS))


def _built(build: Callable[[], Case], form: str) -> Case:
    case = build()
    for name in form.split("+"):
        before, case = case, _CHANGES[name][1](case)
        if variations.specs(before) == variations.specs(case):
            raise BadCase(f"the form {name} changes nothing in this case")
    return case
