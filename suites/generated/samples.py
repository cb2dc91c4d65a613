"""Turns specs into cases."""

import functools
import random
from collections.abc import Callable
from typing import Any

import torch

from etconform.harness.authoring.families import label
from etconform.harness.case import Case, NamedCase
from etconform.harness.limits import Limits
from etconform.harness.tier import Tier
from etconform.suites.generated import layers, movement, pointwise, reductions
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import Spec, overload

SPECS = sorted(
    (spec for module in (layers, movement, pointwise, reductions) for spec in module.SPECS),
    key=lambda spec: spec.name,
)

# What is compared, where that is not simply what the operator gives: some of it is undefined.
_DEFINED: dict[str, Callable[[Any], Any]] = {
    # A program that returns only a number cannot be serialized.
    **dict.fromkeys(("_local_scalar_dense.default", "sym_size.int"), lambda n: torch.full([1], n)),
    "empty.memory_format": lambda made: made.fill_(1),
    "empty_strided.default": lambda made: made.fill_(1),
    "_embedding_bag.default": lambda outputs: outputs[0],
    "_native_batch_norm_legit.default": lambda outputs: outputs[0],
    "_native_batch_norm_legit.no_stats": lambda outputs: outputs[0],
    "_native_batch_norm_legit_no_training.default": lambda outputs: outputs[0],
}


def named_case(
    suite: str, spec: Spec, dtype: torch.dtype, sample: int, limits: Limits, *, boundary: bool
) -> NamedCase:
    schema = overload(spec.name)._schema
    return NamedCase(
        f"{suite}/{spec.name}",
        functools.partial(_case, spec, dtype, sample, limits, boundary),
        {"dtype": label(dtype), "sample": str(sample)},
        Tier.FULL,
        packable=not schema.is_mutable and all("Tensor" in str(r.type) for r in schema.returns),
    )


def _case(spec: Spec, dtype: torch.dtype, sample: int, limits: Limits, boundary: bool) -> Case:
    # The harness has seeded `random` from the operator's name and the run's seed.
    draw = Draw(f"{random.getrandbits(64)} {dtype} {sample}", dtype, limits, boundary)
    call = spec.draw(draw)
    defined = _DEFINED.get(spec.name, lambda outputs: outputs)
    # Special values are left to the written suites, where each has an input set of its own.
    style = draw.one_of("wide", "halves") if dtype.is_floating_point else "large"
    return Case(lambda *tensors: defined(call(*tensors)), call.operands(), styles=[style])
