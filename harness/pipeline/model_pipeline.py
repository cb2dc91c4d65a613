"""The path of a whole model, which is measured as well as judged."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from etconform.harness.executor import Call, Executor, Loaded, Program, PythonRuntime
from etconform.harness.pipeline.stepwise import Pipeline
from etconform.harness.result import ModelStats, Result, Stage
from etconform.harness.stages.build import BuiltCase
from etconform.harness.stages.lower import Delegation
from etconform.harness.verdict.compare import Verdict, error_stats
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Array
from etconform.harness.workers import memory

_TIMED_CALLS, _TIMED_SECONDS = 9, 1.0


class ModelPipeline(Pipeline):
    """Time and memory are measured on ExecuTorch's own runtime alone."""

    def build(self) -> BuiltCase:
        memory.reuse_large_blocks()
        built = super().build()
        self.result.model = self._stats = ModelStats()
        self._gives_scores = built.gives_scores
        self._pairs: list[tuple[Array, Array]] = []
        self._peak: Callable[[], int] | None = None
        return built

    def reference(self, built: BuiltCase) -> None:
        super().reference(built)
        self._float_outputs = {name: first.values for name, (first, *_) in self.expected.items()}

    def note_delegation(self, delegation: Delegation) -> None:
        super().note_delegation(delegation)
        delegated = delegation.delegated.total()
        self._stats.delegated_share = delegated / max(1, delegated + delegation.undelegated.total())

    def load(self, executor: Executor, program: Program, kernels: set[str]) -> Loaded:
        if isinstance(executor, PythonRuntime):
            # Opening the runtime's own libraries is no part of loading a program.
            executor.lacking(kernels)
            self._peak = memory.watch_growth()
        self._loaded, self._first_call = super().load(executor, program, kernels), program.calls[0]
        return self._loaded

    def compare(self, call: Call, outputs: Sequence[Any], none_failed: bool) -> Verdict:
        if self._peak and self._stats.peak_memory_bytes is None:
            self._stats.peak_memory_bytes = self._peak()
        verdict = super().compare(call, outputs, none_failed)
        wanted = self._float_outputs[call.name]
        if outputs and (got := self._as_output(outputs[0]).values).shape == wanted.shape:
            self._pairs.append((got, wanted))
            self._note_fidelity()
        return verdict

    def succeed(self) -> Result:
        if self._peak:
            self.result.stage = Stage.RUN
            self._stats.latency = _latency(self._loaded, self._first_call)
            self.result.stage = Stage.COMPARE
        return super().succeed()

    def _budgeting(self) -> Arithmetic | None:
        # They take as long as lowering, and only a run or a bundle has a use for them.
        unused = self.flow.why_only_lowers() and not self.settings.artifact_dir
        return None if unused else super()._budgeting()

    def _note_fidelity(self) -> None:
        sides = zip(*self._pairs, strict=True)
        got, wanted = (np.concatenate([a.ravel() for a in side]).astype(float) for side in sides)
        self._stats.sqnr = error_stats(got, wanted).snr
        if (norms := np.linalg.norm(got) * np.linalg.norm(wanted)) > 0:
            self._stats.cosine = float(got @ wanted / norms)
        if self._gives_scores:
            same = [(a.argmax(-1) == b.argmax(-1)).ravel() for a, b in self._pairs]
            self._stats.top1_agreement = float(np.concatenate(same).mean())


def _latency(loaded: Loaded, call: Call) -> float:
    times: list[float] = []
    while len(times) < _TIMED_CALLS and sum(times) < _TIMED_SECONDS:
        started = time.perf_counter()
        loaded(call.method, call.leaves())
        times.append(time.perf_counter() - started)
    return round(statistics.median(times), 6)
