"""A case whose first half is done: its program is in a bundle."""

import copy

from etconform.harness.bundle import artifact
from etconform.harness.case import StoredCase
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared
from etconform.harness.result import NOT_RUN, Result

_OF_LOWERING = ("tier", "delegated_ops", "undelegated_ops", "partitions", "elements", "pte_bytes",
                "pte_sha256", "wider_bounds", "artifact", "shortcuts", "forms")  # fmt: skip
_OF_THE_STORE = ("cached", "model", "warnings", "undelegated_reasons", "undelegated_places")


def read(case: StoredCase, result: Result) -> Prepared:
    """Also gives `result` what lowering found."""
    for name in _OF_LOWERING + _OF_THE_STORE * bool(case.folder):
        setattr(result, name, copy.copy(getattr(case.before, name)))
    result.input_sets = dict.fromkeys(case.before.input_sets, NOT_RUN)
    return artifact.read(case.folder or artifact.folder_of(case.bundle, case.before))


def replaying(flow: Flow) -> Flow:
    """The flow on executors that need only what a bundle holds, and no torch where that can be."""

    def change(executor: Executor | None) -> Executor | None:
        if type(executor) is PythonRuntime:
            return NumpyRuntime(**vars(executor))
        return None if executor and executor.reads_graphs else executor

    return flow.with_executors(change)
