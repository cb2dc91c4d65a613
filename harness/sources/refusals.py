"""Why a partitioner left operators out, as it tells ExecuTorch's two helpers for that."""

import contextlib
from collections.abc import Iterator
from typing import Any

from etconform.harness.graph.names import operator_name
from etconform.harness.patches import hooks
from etconform.harness.result import Result


@contextlib.contextmanager
def noted_in(result: Result) -> Iterator[None]:
    """Around lowering. Each operator keeps the first reason that was given for it."""
    reasons: dict[str, str] = {}

    def hear(node: Any, reason: str) -> None:
        if getattr(node, "op", None) == "call_function":
            reasons.setdefault(operator_name(node.target), " ".join(str(reason).split()))

    with hooks.hearing_refusals(hear):
        yield
    heard = {op: reasons[op] for op in result.undelegated_ops if op in reasons}
    result.undelegated_reasons = heard | result.undelegated_reasons
