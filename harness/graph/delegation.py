"""Whether a backend took the operator that a case is about, or only what stands around it."""

import enum
import re
from collections.abc import Collection, Iterable

from etconform.harness.graph import names


class Weight(enum.IntEnum):
    """A case is about its weightiest operators, unless it is named after one."""

    QUANTIZING = 0
    PLUMBING = 1
    MOVEMENT = 2
    POINTWISE = 3
    STRUCTURED = 4
    LAYER = 5


_KINDS = {
    Weight.PLUMBING: r"alloc|(to|clone|empty)_dim_order|to|scalar_tensor|sym_.*|assert_.*",
    Weight.MOVEMENT: r"view|permute|transpose|t|(un)?squeeze|expand|slice|select|split.*|unbind"
    r"|alias|clone|copy|as_strided|repeat|cat|flip",
    Weight.STRUCTURED: r".*(pool|norm|softmax|upsample|sampler|index|gather|scatter|embedding).*"
    r"|(cum)?(sum|prod)|mean|var|(a|arg)?(max|min)|any|topk|sort|arange|full(_like)?",
}


def weight(operator: str) -> Weight:
    name = _plain(operator)
    if names.is_quantizing(name):
        return Weight.QUANTIZING
    if names.is_layer(name) or re.search(r"conv\dd|(^|_)linear(_|$)|matmul", name):
        return Weight.LAYER
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, name))
    return next(kinds, Weight.POINTWISE)


def took_its_operator(family: str, delegated: Collection[str], left: Collection[str]) -> bool:
    """Of a program with a delegate. If nothing is known of what is inside that, it did."""
    if not (delegated and left):
        return True
    if named := _named_after(family, [*delegated, *left]):
        return named in map(_plain, delegated)
    return max(map(weight, delegated)) >= max(map(weight, left))


def computes(delegated: Collection[str], left: Collection[str]) -> bool:
    """A whole model is about no one operator, so any will do but its quantizing."""
    return not (delegated and left) or max(map(weight, delegated)) > Weight.QUANTIZING


def working(operators: Iterable[str]) -> set[str]:
    """The plain names of those that do more than convert. One may be spelt `aten.add.Tensor`."""
    spelt = (re.sub(r"^aten\.", "aten::", operator) for operator in operators)
    # A backend claims `clone`, and is then handed it under this name.
    spelt = (re.sub(r".*_clone_dim_order.*", "aten::clone", operator) for operator in spelt)
    return {_plain(operator) for operator in spelt if weight(operator) > Weight.PLUMBING}


def _named_after(family: str, operators: Iterable[str]) -> str | None:
    """`pow_scalar` is named after `pow`, and `buffer_index_put` after `index_put`."""
    words, present = _plain(family.rpartition("/")[2]), set(map(_plain, operators))
    if words in present:
        return words
    # `max_pool2d` is not about the `max` that it may decompose into.
    if re.search(r"pool|norm|softmax|conv\dd", words):
        return None
    parts = (name for name in present if words.startswith(f"{name}_") or words.endswith(f"_{name}"))
    return max((n for n in sorted(parts) if weight(n) > Weight.MOVEMENT), key=len, default=None)


def _plain(operator: str) -> str:
    """A backend with no delegate has kernels such as `quantized_add`."""
    return names.plain(operator).removeprefix("quantized_")
