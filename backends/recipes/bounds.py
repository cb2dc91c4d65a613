"""What each target recipe promises for each case of the `recipes` suite.

The figures are those of ExecuTorch's own recipe tests, where they were set for pretrained weights.
"""

from typing import Any

from etconform.harness.executor import Executor

# In the place of an `atol` and an `rtol`.
_LOWER, _NOT_TRIED = "only lowered", "not tried"

IOS_FP16, IOS_INT8, SNAPDRAGON = range(3)
_TABLE: dict[str, tuple[Any, Any, Any]] = {
    "linear": ((1e-3, 1e-3), (1e-2, 1e-2), (1e-3, 1e-3)),
    "add": ((1e-3, 1e-3), (1e-3, 1e-3), (1e-3, 1e-3)),
    "add_mul": ((1e-3, 1e-3), (1e-3, 1e-3), (1e-3, 1e-3)),
    "ic3": ((1e-1, 1.0), _LOWER, (5e-1, 1e-1)),
    "ic4": ((1e-1, 1e-1), _LOWER, _LOWER),
    "mv2": ((5e-2, 5e-2), (2e-1, 2e-1), (1e-2, 5e-2)),
    "mv3": ((2e-1, 2e-1), _LOWER, _LOWER),
    "resnet18": ((1e-1, 1e-1), _LOWER, (2e-1, 2e-1)),
    "resnet50": ((1e-2, 1e-2), _LOWER, (5e-1, 2e-1)),
    "vit": (_LOWER, _LOWER, _NOT_TRIED),
    "w2l": ((1e-2, 1e-2), (1e-1, 1e-1), (1e-2, 1e-2)),
}


class _NotRun(Executor):
    name = "none"

    def why_not(self) -> str:
        return "the recipe has no numeric bound for this model"


def rows(column: int, backend: str, **numeric: Any) -> dict[str, dict[str, Any] | None]:
    """A flow's `cases`. Each is one partition of `backend`; those with bounds get `numeric`."""

    def fields(cell: Any) -> dict[str, Any] | None:
        if cell == _NOT_TRIED:
            return None
        checks = {"executor": _NotRun()} if cell == _LOWER else {"tolerance": cell, **numeric}
        return {"partitions": [backend], **checks}

    return {f"recipes/{model}": fields(cells[column]) for model, cells in _TABLE.items()}


def in_one_partition(backend: str) -> dict[str, dict[str, Any] | None]:
    return {f"recipes/{model}": {"partitions": [backend]} for model in _TABLE}
