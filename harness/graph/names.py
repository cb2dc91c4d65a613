"""One name for an operator in every dialect: `softmax` for `_softmax`, `view` for `view_copy`."""

from collections.abc import Iterable


def plain(operator: str) -> str:
    return operator.rpartition("::")[2].partition(".")[0].strip("_").removesuffix("_copy")


def is_quantizing(name: str) -> bool:
    return name.startswith(("quantize_", "dequantize_", "choose_qparams"))


def computing(operators: Iterable[str]) -> list[str]:
    """The plain names of those that a delegate can be kept from."""
    return [name for name in dict.fromkeys(map(plain, operators)) if not is_quantizing(name)]
