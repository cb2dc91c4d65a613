"""What the modules of this suite share."""

from collections.abc import Callable
from typing import Any, Literal

from etconform.harness.authoring.tensors import Size, TensorSpec, weight

Operator = Callable[..., Any]

# An argument that PyTorch takes as one number or as one for each dimension.
Ints = int | tuple[int, ...]

Source = Literal["input", "weight", "absent"]

# Even sizes, so that export can prove what a stride of two leaves.
DYNAMIC_IMAGE = {
    "dynamic": (2, 4, Size("height", 4, 3, 7, multiple=2), Size("width", 5, 3, 6, multiple=2))
}
DYNAMIC_ROWS = {"dynamic_rows": (3, Size("length", 7, 2, 33))}
VANISHING_BATCH = {"vanishing_batch": (Size("batch", 3, 0, 6), 5)}
LONG_ROWS = [(2, 4099)]


def supplied(spec: TensorSpec, source: Source) -> list[TensorSpec]:
    """The operand as `source` gives it, to splice into a case's inputs."""
    return {"input": [spec], "weight": [weight(spec)], "absent": []}[source]
