"""Why a partitioner left operators out, as it tells ExecuTorch's two helpers for that."""

import contextlib
from collections.abc import Iterator
from typing import Any

from executorch.exir.backend import utils

from etconform.harness.result import Result
from etconform.harness.stages.lower import operator_name

_HELPERS = ((utils.WhyNoPartition, "__call__"), (utils.WhyNoPartitionReporter, "report_reject"))


@contextlib.contextmanager
def noted_in(result: Result) -> Iterator[None]:
    """Around lowering. Each operator keeps the first reason that was given for it."""
    reasons: dict[str, str] = {}

    def listening(original: Any) -> Any:
        def listen(self: Any, node: Any, reason: str) -> Any:
            if getattr(node, "op", None) == "call_function":
                reasons.setdefault(operator_name(node.target), " ".join(str(reason).split()))
            return original(self, node, reason)

        return listen

    with contextlib.ExitStack() as stack:
        for helper, name in _HELPERS:
            stack.callback(setattr, helper, name, getattr(helper, name))
            setattr(helper, name, listening(getattr(helper, name)))
        yield
    heard = {op: reasons[op] for op in result.undelegated_ops if op in reasons}
    result.undelegated_reasons = heard | result.undelegated_reasons
