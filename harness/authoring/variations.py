"""Variations that rewrite any case through its tensor specs, whatever it computes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from etconform.harness.authoring.tensors import Size, TensorSpec
from etconform.harness.case import Case
from etconform.harness.patches.private import pytree


def with_dtype(case: Case, dtype: torch.dtype) -> Case:
    """Gives `dtype` to every float32 operand, and to a module's weights."""
    if isinstance(case.model, torch.nn.Module) and dtype.is_floating_point:
        case.model.to(dtype)
    return rewrite(case, lambda s: replace(s, dtype=dtype) if s.dtype == torch.float32 else s)


def with_layout(case: Case, layout: str) -> Case:
    """Makes every rank-4 input channels_last."""
    _expect(layout, "channels_last")
    return rewrite(case, lambda s: replace(s, channels_last=True) if _is_image(s) else s)


def with_batch(case: Case, batch: str) -> Case:
    """Makes the leading dimension of the inputs "dynamic", "empty" or "one"."""
    _expect(batch, "dynamic", "empty", "one")
    first = _inputs(case)[0]
    example = first.shape[0]
    assert isinstance(example, int)
    sizes: dict[str, int | Size] = {
        "dynamic": Size("batch", example, low=1, high=2 * example + 1),
        "empty": 0,
        "one": 1,
    }

    def resize(spec: TensorSpec) -> TensorSpec:
        if spec.is_weight or len(spec.shape) != len(first.shape) or spec.shape[0] != example:
            return spec
        return replace(spec, shape=(sizes[batch], *spec.shape[1:]))

    return rewrite(case, resize)


def with_weight(case: Case, weight: str) -> Case:
    """Makes the "first" or the "last" positional input a constant of the model."""
    _expect(weight, "first", "last")
    positions = _positional_inputs(case)
    chosen = positions[0] if weight == "first" else positions[-1]
    inputs = [replace(s, is_weight=True) if i == chosen else s for i, s in enumerate(case.inputs)]
    return replace(case, inputs=inputs)


VARIATIONS: dict[str, Callable[[Case, Any], Case]] = {
    "dtype": with_dtype,
    "layout": with_layout,
    "weight": with_weight,
    "batch": with_batch,
}


def applicable(case: Case) -> Iterator[tuple[str, Any]]:
    """The variations that `case` gets for free, each as a parameter's name and value."""
    inputs = _inputs(case)
    if any(spec.dtype == torch.float32 for spec in specs(case)):
        for dtype in (torch.float16, torch.bfloat16, torch.float64):
            yield "dtype", dtype
    if any(_is_image(spec) for spec in inputs):
        yield "layout", "channels_last"
    if len(_positional_inputs(case)) > 1:
        yield "weight", "last"
    if inputs and inputs[0].shape and isinstance(size := inputs[0].shape[0], int) and size > 1:
        yield "batch", "dynamic"
        yield "batch", "empty"


def _expect(value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{value!r} is not one of {', '.join(choices)}")


def _is_image(spec: TensorSpec) -> bool:
    return len(spec.shape) == 4 and not spec.is_weight


def specs(case: Case) -> list[TensorSpec]:
    leaves = pytree.tree_leaves((tuple(case.inputs), dict(case.kwargs)))
    return [leaf for leaf in leaves if isinstance(leaf, TensorSpec)]


def _inputs(case: Case) -> list[TensorSpec]:
    return [spec for spec in specs(case) if not spec.is_weight]


def _positional_inputs(case: Case) -> list[int]:
    return [i for i, s in enumerate(case.inputs) if isinstance(s, TensorSpec) and not s.is_weight]


def rewrite(case: Case, change: Callable[[TensorSpec], TensorSpec]) -> Case:
    operands = (tuple(case.inputs), dict(case.kwargs), dict(case.methods))
    inputs, kwargs, methods = pytree.tree_map_only(TensorSpec, change, operands)
    return replace(case, inputs=inputs, kwargs=kwargs, methods=methods)
