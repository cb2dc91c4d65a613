"""Why a partitioner left operators out, as it tells ExecuTorch's two helpers for that."""

import contextlib
from collections.abc import Iterator
from typing import Any

from executorch.exir.backend.canonical_partitioners.config_partitioner import (
    ConfigerationBasedPartitioner,
)

from etconform.harness.cost import operations
from etconform.harness.cost.left_out import Refusals
from etconform.harness.faults.masking import Masking
from etconform.harness.patches import hooks


@contextlib.contextmanager
def noted_in(refusals: Refusals) -> Iterator[None]:
    """Around lowering. Each node keeps the first reason that was given for it."""
    partitioners: list[Any] = []

    def hear(node: Any, reason: str) -> None:
        if getattr(node, "op", None) == "call_function":
            refusals.said.setdefault(operations.place(node), " ".join(str(reason).split()))

    def see(partitioner: Any) -> Any:
        partitioners.append(_unmasked(partitioner))
        refusals.known = None
        if all(isinstance(one, ConfigerationBasedPartitioner) for one in partitioners):
            refusals.known = {n for one in partitioners for n in one.target_partitioner_configs}
        return partitioner

    with hooks.hearing_refusals(hear), hooks.wrapping_partitioners(see):
        yield


def _unmasked(partitioner: Any) -> Any:
    return _unmasked(partitioner.inner) if isinstance(partitioner, Masking) else partitioner
