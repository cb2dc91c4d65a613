"""An operator's name, and whether it is a layer.

operator_name   aten::add_.Tensor   as results count it
qualified       aten::add           as messages show it: for every overload, in place too
base            add                 the same, with no namespace
plain           add                 in every dialect: `view` for `view_copy`, and `softmax` for
                                    `_softmax`
"""

import functools
import re
from collections.abc import Iterable
from typing import Any

from etconform.harness.patches import private

CONVOLUTIONS_UP_TO_2D = ("convolution", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d")
CONVOLUTIONS = (*CONVOLUTIONS_UP_TO_2D, "conv3d", "conv_transpose3d")
PRODUCTS = ("linear", "addmm", "mm", "bmm", "matmul")
_LAYERS = frozenset(
    {*CONVOLUTIONS, *PRODUCTS, "baddbmm", "einsum", "scaled_dot_product_attention", "custom_sdpa"}
)


def schema(target: Any) -> Any:
    """None for what is no operator of the dispatcher, such as `getitem` or `cond`."""
    try:
        return private.schema_of(target)
    except AttributeError:
        return None


def operator_name(target: Any) -> str:
    return str(target.name() if hasattr(target, "name") else target.__name__)


def qualified(target: Any) -> str:
    found = schema(target)
    return _out_of_place(found.name if found else target.__name__)


def base(target: Any) -> str:
    """Empty if it has no schema."""
    found = schema(target)
    return _out_of_place(found.name.partition("::")[2]) if found else ""


def plain(operator: str) -> str:
    """Of any of the other three."""
    return operator.rpartition("::")[2].partition(".")[0].strip("_").removesuffix("_copy")


@functools.cache
def is_layer(operator: str) -> bool:
    """A convolution, a matrix product or attention. `aten.linear.default` is a spelling too."""
    return any(plain(part) in _LAYERS for part in re.split(r"::|\.", operator))


def is_quantizing(name: str) -> bool:
    return name.startswith(("quantize_", "dequantize_", "choose_qparams"))


def computing(operators: Iterable[str]) -> list[str]:
    """The plain names of those that a delegate can be kept from."""
    return [name for name in dict.fromkeys(map(plain, operators)) if not is_quantizing(name)]


def _out_of_place(name: str) -> str:
    return name if name.endswith("__") else name.removesuffix("_")
