"""A case whose first half is done: its program is in a bundle."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from etconform.harness.bundle import artifact
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared
from etconform.harness.result import NOT_RUN, Result

_OF_LOWERING = ("tier", "delegated_ops", "undelegated_ops", "partitions", "elements", "pte_bytes",
                "pte_sha256", "wider_bounds", "artifact", "shortcuts")  # fmt: skip


@dataclass(frozen=True)
class StoredCase:
    """`before` is its result in the run that made the bundle."""

    bundle: Path
    before: Result
    packable = whole_model = False

    @property
    def id(self) -> str:
        return self.before.case

    @property
    def params(self) -> Mapping[str, str]:
        return self.before.params

    def read(self, result: Result) -> Prepared:
        """Also gives `result` what lowering found."""
        for name in _OF_LOWERING:
            setattr(result, name, getattr(self.before, name))
        result.input_sets = dict.fromkeys(self.before.input_sets, NOT_RUN)
        return artifact.read(artifact.folder_of(self.bundle, self.before))


def replaying(flow: Flow) -> Flow:
    """The flow on executors that need only what a bundle holds, and no torch where that can be."""

    def change(executor: Executor | None) -> Executor | None:
        if type(executor) is PythonRuntime:
            return NumpyRuntime(executor.needs, executor.name, executor.libraries)
        return None if executor and executor.reads_graphs else executor

    return flow.with_executors(change)
