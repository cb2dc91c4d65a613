"""Runs eager PyTorch with a float64 shadow of every tensor that rounding has touched.

Shadows belong to storages, so views, in-place writes and buffers that live from one call to the
next need no rules of their own. The module runs as its author wrote it: nothing is exported.
"""

import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from etconform.harness.errors import InternalError
from etconform.harness.graph import names
from etconform.harness.patches.private import (
    HigherOrderOperator,
    TorchDispatchMode,
    disable_current_modes,
    neg_view,
    pytree,
    schema_of,
)
from etconform.harness.verdict import layers, rules, sums
from etconform.harness.verdict.call import (
    Call,
    bind,
    is_written,
    leaves,
    results_of,
    substitute,
)
from etconform.harness.verdict.estimate import (
    LARGE,
    SAMPLES,
    Answers,
    Arithmetic,
    Estimate,
    Jumps,
    is_inexact,
    precision_of,
    representable,
    widened,
)


class BudgetError(InternalError):
    """The harness could not work out a budget: its own fault, not PyTorch's or a flow's."""


@dataclass
class _Shadow:
    """The center, then each sample, of a whole storage."""

    dtype: torch.dtype
    rows: Tensor
    jumps: Jumps = Jumps.NONE
    # For the one view of the storage that an operator returned.
    answers: dict[tuple[Any, ...], Answers] = field(default_factory=dict)

    def view(self, tensor: Tensor) -> Tensor:
        size, stride, offset = _layout(tensor)
        rows = self.rows.as_strided((1 + SAMPLES, *size), (self.rows.stride(0), *stride), offset)
        # PyTorch conjugates and negates lazily, by a bit of the view.
        rows = rows.conj() if tensor.is_conj() else rows
        return neg_view(rows) if tensor.is_neg() else rows


class Shadows(TorchDispatchMode):
    """While active, keeps an `Estimate` of every tensor."""

    supports_higher_order_operators = True

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        # How many convolutions and matrix products it has seen.
        self.layers = 0
        # The operators that did not give eager's result again.
        self.unrepeatable: set[str] = set()
        self._shadows: weakref.WeakKeyDictionary[Any, _Shadow] = weakref.WeakKeyDictionary()

    def read(self, tensor: Tensor) -> Estimate:
        shadow = self._shadow_of(tensor)
        if shadow is None:
            return self._held(tensor)
        rows = shadow.view(tensor)
        return Estimate(
            rows[0], rows[1:], shadow.jumps, shadow.answers.get(_layout(tensor), Answers())
        )

    def round_once(self, tensor: Tensor) -> None:
        """From now on the tensor stands for any value that would round to it."""
        if tensor.is_floating_point():
            value, working = Estimate(widened(tensor)), self.arithmetic.working(tensor.dtype)
            noise = (value.center.abs() * working.unit).nan_to_num(0.0, 0.0)
            self.write(tensor, self.arithmetic.rounded(value, noise, working))

    def overwrite(self, tensor: Tensor, values: Tensor) -> None:
        """From now on the tensor has exactly these values. Call it with no mode active."""
        tensor.copy_(values)
        if tensor.nbytes == tensor.untyped_storage().nbytes():
            self._shadows.pop(tensor.untyped_storage(), None)
        else:
            self.write(tensor, Estimate(widened(tensor)))

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if isinstance(op, HigherOrderOperator):
            if op.name() not in _CONTROL_FLOW:
                return op(*args, **kwargs)
            with self:
                return _CONTROL_FLOW[op.name()](*args)
        if op.is_view or torch.Tag.inplace_view in op.tags or schema_of(op).name in _UNMARKED_VIEWS:
            return op(*args, **kwargs)
        arguments = bind(op, args, kwargs)
        written = [arguments[f.name] for f in schema_of(op).arguments if is_written(f)]
        call = self._call(op, arguments, snapshot=bool(written))
        self.layers += call.name in sums.OF_PRODUCTS
        returned = op(*args, **kwargs)
        natives = results_of(op, arguments, returned)
        try:
            estimates = rules.estimate(call, natives, self.arithmetic) if natives else None
            for tensor in leaves(written, Tensor):
                if self._shadow_of(tensor) is not None:
                    self.write(tensor, Estimate(widened(tensor)))
            for native, estimate in zip(natives, estimates or (), strict=False):
                if estimate.jumps > call.jumps and estimate.jumps == Jumps.UNKNOWN:
                    self.unrepeatable.add(op.name())
                if estimate.samples is not None or estimate.answers != Answers():
                    self.write(native, estimate)
        except Exception as error:
            raise BudgetError(f"no budget for {op}: {type(error).__name__}: {error}") from error
        return returned

    def _call(self, op: Any, arguments: dict[str, Any], snapshot: bool) -> Call:
        seen: dict[int, Estimate] = {}

        name = names.base(op)

        def is_large_weight(tensor: Tensor) -> bool:
            # A long sum's allowance dwarfs their rounding, and a looked-up row is rounded later.
            large = tensor.numel() > LARGE and (name in sums.OF_PRODUCTS or name == "embedding")
            return large and self._shadow_of(tensor) is None

        def read(tensor: Tensor) -> Estimate:
            if id(tensor) not in seen:
                if not is_large_weight(tensor):
                    value = self.read(tensor)
                elif name == "embedding" or tensor is layers.widens_itself(name, arguments):
                    value = Estimate(tensor)
                else:
                    value = Estimate(widened(tensor))
                seen[id(tensor)] = value
                if snapshot:
                    value.center = value.center.clone()
            return seen[id(tensor)]

        estimates = {key: substitute(v, Tensor, read) for key, v in arguments.items()}
        if snapshot:
            arguments = {key: substitute(v, Tensor, torch.clone) for key, v in arguments.items()}
        return Call(op, estimates, arguments)

    def _held(self, tensor: Tensor) -> Estimate:
        """An exact tensor, once the flow has stored it."""
        value = Estimate(widened(tensor.detach()))
        if not is_inexact(tensor.dtype):
            return value
        working = self.arithmetic.working(tensor.dtype)
        if working.holds(precision_of(tensor.dtype)):
            return value
        exact = representable(value.center, working) | ~value.center.isfinite()
        if exact.all():
            return value
        noise = (value.center.abs() * working.unit).masked_fill(exact, 0.0)
        return self.arithmetic.rounded(value, noise, working)

    def _shadow_of(self, tensor: Tensor) -> _Shadow | None:
        storage = tensor.untyped_storage()
        shadow = self._shadows.get(storage)
        if shadow is None:
            return None
        if shadow.dtype != tensor.dtype:
            return _reinterpreted(shadow, tensor.dtype)
        return shadow if shadow.rows.shape[1] * tensor.itemsize == storage.nbytes() else None

    def write(self, tensor: Tensor, value: Estimate) -> None:
        if not tensor.numel() or value.center.shape != tensor.shape:
            return
        shadow = self._shadow_of(tensor)
        if shadow is None:
            whole = tensor.as_strided(
                (tensor.untyped_storage().nbytes() // tensor.itemsize,), (1,), 0
            )
            rows = value.center.new_empty((1 + SAMPLES, len(whole)))
            if tensor.numel() != len(whole) or 0 in tensor.stride():
                rows[:] = whole
            shadow = self._shadows[tensor.untyped_storage()] = _Shadow(tensor.dtype, rows)
        rows = shadow.view(tensor)
        rows[0], rows[1:] = value.center, value.all_samples()
        shadow.jumps = max(shadow.jumps, value.jumps)
        shadow.answers = {_layout(tensor): value.answers}


class WholeQuantizers(TorchFunctionMode):
    """Hands torchao's operators to `Shadows` whole. The dispatcher would take them apart."""

    def __init__(self, shadows: Shadows) -> None:
        super().__init__()
        self._shadows = shadows

    @staticmethod
    def is_needed_by(nodes: Iterable[torch.fx.Node]) -> bool:
        return any(_is_torchaos(node.target) for node in nodes)

    def __torch_function__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not _is_torchaos(op):
            return op(*args, **(kwargs or {}))
        with disable_current_modes():
            if names.base(op) == "dequantize_affine" and self._is_large_weight(*args[:2]):
                return _dequantized_in_blocks(op, *args, **(kwargs or {}))
            return self._shadows.__torch_dispatch__(op, types, args, kwargs)

    def _is_large_weight(self, integers: Tensor, block: Sequence[int]) -> bool:
        is_large = integers.dim() == 2 and integers.numel() > LARGE and block[0] == 1
        return is_large and self._shadows.read(integers).samples is None


def _dequantized_in_blocks(
    op: Any, integers: Tensor, block: Any, scale: Tensor, zero: Any, *more: Any, **options: Any
) -> Tensor:
    """torchao's operator makes several copies of the whole, each wider than the last."""
    count, whole = len(integers), None
    step = max(1, LARGE // integers.shape[1])
    for rows in (slice(start, start + step) for start in range(0, count, step)):
        grid = (None if one is None else one.reshape(count, -1)[rows] for one in (scale, zero))
        part = op(integers[rows], block, *grid, *more, **options)
        whole = part.new_empty(integers.shape) if whole is None else whole
        whole[rows] = part
    assert whole is not None
    return whole


def _is_torchaos(op: Any) -> bool:
    return getattr(op, "namespace", None) == "torchao"


def _layout(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.stride(), tensor.storage_offset()


def _reinterpreted(shadow: _Shadow, dtype: torch.dtype) -> _Shadow | None:
    """Pairs of reals seen as complex numbers keep their shadow. Bit casts take eager's value."""
    if not (is_inexact(dtype) and shadow.dtype.to_real() == dtype.to_real()):
        return None
    wide = torch.complex128 if dtype.is_complex else torch.float64
    return _Shadow(dtype, shadow.rows.view(wide), shadow.jumps)


_UNMARKED_VIEWS = frozenset(
    {"aten::_unsafe_view", "aten::unsafe_split", "aten::unsafe_split_with_sizes"}
)

Body = Callable[..., Any]


# PyTorch's own kernels for control flow refuse to run under a dispatch mode.
def _cond(predicate: Any, if_true: Body, if_false: Body, operands: Sequence[Any]) -> Any:
    return (if_true if predicate else if_false)(*operands)


def _while_loop(go_on: Body, body: Body, carried: Sequence[Any], fixed: Sequence[Any]) -> Any:
    while go_on(*carried, *fixed):
        carried = body(*carried, *fixed)
    return tuple(carried)


def _map(body: Body, sequences: Sequence[Tensor], fixed: Sequence[Any]) -> Any:
    rows = [body(*items, *fixed) for items in zip(*sequences, strict=True)]
    return pytree.tree_map(lambda *column: torch.stack(column), *rows)


def _scan(body: Body, carried: Sequence[Tensor], sequences: Sequence[Tensor], fixed: Any) -> Any:
    rows = []
    for items in zip(*sequences, strict=True):
        results = body(*carried, *items, *fixed)
        carried = results[: len(carried)]
        rows.append(results[len(carried) :])
    return [*carried, *(torch.stack(column) for column in zip(*rows, strict=True))]


_CONTROL_FLOW: dict[str, Body] = {
    "cond": _cond,
    "while_loop": _while_loop,
    "map_impl": _map,
    "scan": _scan,
}
