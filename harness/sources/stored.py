"""A program that was stored, in a bundle or in the cache. It needs no torch."""

import copy
from dataclasses import replace

from etconform.harness.bundle import artifact
from etconform.harness.case import StoredCase
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import NOT_RUN
from etconform.harness.sources.made import Made
from etconform.harness.tracker import Tracker

_OF_LOWERING = ("tier", "delegated_ops", "undelegated_ops", "partitions", "elements", "pte_bytes",
                "pte_sha256", "wider_bounds", "artifact", "shortcuts", "forms", "warnings",
                "uninitialized", "tensors_sha256", "stepped_aside")  # fmt: skip
_OF_THE_CACHE = ("cached", "model", "undelegated_reasons", "undelegated_places")


def made(case: StoredCase, tracker: Tracker) -> Made:
    """Also gives the facts what lowering found. One that made no program ends as it did then."""
    facts, before = tracker.facts, case.before
    for name in (*_OF_LOWERING, *(_OF_THE_CACHE if case.cached else ())):
        setattr(facts, name, copy.copy(getattr(before, name)))
    facts.input_sets = dict.fromkeys(before.input_sets, NOT_RUN)
    facts.explored_sets = dict.fromkeys(before.explored_sets, NOT_RUN)
    if case.folder:
        return Made.of(artifact.read(case.folder))
    facts.log = before.log
    failure = Failure(before.result, before.stage, before.blame, before.error, before.signature)
    raise replace(
        failure, figure=before.figure, signal=before.signal, internal_error=before.internal_error
    )


def replaying(flow: Flow) -> Flow:
    """The flow on executors that need only what a bundle holds, and no torch where that can be."""

    def change(executor: Executor | None) -> Executor | None:
        if type(executor) is PythonRuntime:
            return NumpyRuntime(**vars(executor))
        return None if executor and executor.reads_graphs else executor

    return flow.with_executors(change)
