"""The `load`, `run` and `compare` stages of one program. They need no torch, so replay has them."""

import contextlib
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness import signature
from etconform.harness.executor import (
    Call,
    CannotRun,
    Executor,
    Loaded,
    NoKernel,
    Program,
    Unreliable,
    why_not,
)
from etconform.harness.pipeline.requirements import Missed, Requirements
from etconform.harness.result import Outcome, OutputStats, Result, Stage
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import Verdict, compare
from etconform.harness.verdict.expected import Expected, Output

_OUTCOME_OF_ERROR = {
    Stage.BUILD: Outcome.UNKNOWN_FAIL,
    Stage.REFERENCE: Outcome.SKIPPED,
    Stage.EXPORT: Outcome.SKIPPED,
    Stage.QUANTIZE: Outcome.QUANTIZE_FAIL,
    Stage.LOWER: Outcome.LOWER_FAIL,
    Stage.SERIALIZE: Outcome.UNKNOWN_FAIL,
    Stage.LOAD: Outcome.PTE_LOAD_FAIL,
    Stage.RUN: Outcome.PTE_RUN_FAIL,
    Stage.COMPARE: Outcome.UNKNOWN_FAIL,
}
_OUTCOME_OF_MISS = {**_OUTCOME_OF_ERROR, Stage.COMPARE: Outcome.OUTPUT_MISMATCH_FAIL}

# Called on entering a stage, with the result so far and the input set that is about to run.
Progress = Callable[[Result, str | None], None]


class Trial:
    """`result` holds what is known so far."""

    def __init__(self, result: Result, terms: Requirements, progress: Progress) -> None:
        self.result, self.terms, self.progress = result, terms, progress
        self.expected: dict[str, list[Expected]] = {}
        self._tolerance_used = 0.0

    @contextlib.contextmanager
    def ending_on_error(self) -> Iterator[None]:
        """Makes an error the result. Blame is left to a caller that can outlive a crash."""
        try:
            yield
        except CannotRun as reason:
            self._end(Outcome.LOWERED_ONLY, str(reason), signature.of_text(str(reason)))
        except Missed as miss:
            self.result.stage, self.result.figure = miss.stage, miss.figure
            self._end(_OUTCOME_OF_MISS[miss.stage], miss.figure, miss.signature)
        except NoKernel as error:
            outcome = Outcome.SKIPPED if self.terms.delegates else None
            self._end(outcome or _OUTCOME_OF_ERROR[self.result.stage], str(error), str(error))
        except Unreliable as error:
            self._end(Outcome.UNKNOWN_FAIL, str(error), "")
        except (Exception, SystemExit) as error:
            outcome = _OUTCOME_OF_ERROR[self.result.stage]
            self._end(outcome, self._describe(error), self._signature(error))

    def execute(self, executor: Executor | None, program: Program, kernels: set[str]) -> None:
        """Makes the program's calls, and judges them."""
        if reason := why_not(executor):
            snrs = self.terms.quantization_snrs
            self.result.outputs = [OutputStats(quantization_snr=snr) for snr in snrs]
            self.terms.check(self.result.partitions)
            raise CannotRun(reason)
        assert executor
        loaded = self.load(executor, program, kernels)
        failures: list[tuple[Outcome, Stage, str, str]] = []
        for number, call in enumerate(program.calls):
            try:
                with self._stage(Stage.RUN, call.name):
                    outputs = loaded(call.method, executor.inputs_of_call(program, call))
            except CannotRun:
                if not failures:
                    raise
                break
            except Unreliable:
                raise
            except Exception as error:
                self.result.input_sets[call.name] = Outcome.PTE_RUN_FAIL.name
                text = f'input set "{call.name}": {self._describe(error)}'
                failures.append((Outcome.PTE_RUN_FAIL, Stage.RUN, text, self._signature(error)))
                if number in (0, len(program.calls) - 1):
                    break
                # A method that failed half way may refuse to run again.
                loaded = executor.load(replace(program, first_call=number + 1))
                continue
            for mismatch in self.compare(call, outputs, not failures).mismatches:
                place = "" if mismatch.output is None else f"output {mismatch.output}, "
                text = f'{place}input set "{call.name}": {mismatch.detail}'
                mark = f"{mismatch.kind} from {self.result.base_name.rpartition('/')[2]}"
                failures.append((Outcome.OUTPUT_MISMATCH_FAIL, Stage.COMPARE, text, mark))
        if failures:
            # A wrong answer is worse than a refusal.
            outcome, self.result.stage, _, mark = max(failures, key=lambda failure: failure[0])
            self._end(outcome, "\n".join(failure[2] for failure in failures), mark)
        else:
            self.succeed()

    def load(self, executor: Executor, program: Program, kernels: set[str]) -> Loaded:
        self.result.executor = executor.name
        with self._stage(Stage.LOAD):
            if lacking := executor.lacking(kernels):
                raise NoKernel(lacking)
            return executor.load(program)

    def compare(self, call: Call, outputs: Sequence[Any], none_failed: bool) -> Verdict:
        with self._stage(Stage.COMPARE, call.name):
            got, expected = list(map(self._as_output, outputs)), self.expected[call.name]
            verdict = compare(got, expected)
            if not verdict.mismatches:
                used = self.terms.tolerance_used(got, expected)
                self._tolerance_used = max(self._tolerance_used, used)
            self._note_verdict(call, verdict, first_failure=none_failed)
            return verdict

    def succeed(self) -> Result:
        """Ends a case of which every input set was compared and found right."""
        self.terms.check(self.result.partitions, self._tolerance_used)
        self._end(self._success(), "", "")
        return self.result

    def _as_output(self, value: Any) -> Output:
        return raw.as_output(raw.of_input(value))

    def _success(self) -> Outcome:
        delegated = self.result.partitions or self.terms.prebuilt or not self.terms.delegates
        return Outcome.SUCCESS if delegated else Outcome.SUCCESS_UNDELEGATED

    def _note_verdict(self, call: Call, verdict: Verdict, first_failure: bool) -> None:
        """Keeps the figures of the first set, or the first wrong one, and the worst budget."""
        outcome = Outcome.OUTPUT_MISMATCH_FAIL if verdict.mismatches else self._success()
        self.result.input_sets[call.name] = outcome.name
        kept = self.result.outputs
        if not kept or (verdict.mismatches and first_failure):
            self.result.outputs = verdict.stats
            for stats, snr in zip(verdict.stats, self.terms.quantization_snrs, strict=False):
                stats.quantization_snr = snr
        elif call.method == "forward":
            for stats, latest in zip(kept, verdict.stats, strict=False):
                stats.budget_used = max(stats.budget_used or 0.0, latest.budget_used or 0.0)

    @contextlib.contextmanager
    def _stage(self, stage: Stage, input_set: str | None = None) -> Iterator[None]:
        self.result.stage = stage
        self.progress(self.result, input_set)
        started = time.perf_counter()
        try:
            yield
        finally:
            times = self.result.times
            times[stage] = round(times.get(stage, 0.0) + time.perf_counter() - started, 6)

    def _end(self, outcome: Outcome, error: str, mark: str) -> None:
        self.result.result, self.result.error, self.result.signature = outcome, error, mark

    def _signature(self, error: BaseException) -> str:
        in_runtime = self.result.stage in (Stage.LOAD, Stage.RUN)
        return signature.of_runtime_error(error) if in_runtime else signature.of_exception(error)

    def _describe(self, error: BaseException) -> str:
        """The chain of causes as plain lines, innermost first."""
        text = f"{type(error).__name__}: {error}".strip()
        if error.__cause__ and str(error.__cause__) not in text:
            return f"{self._describe(error.__cause__)}\n{text}"
        frames = traceback.extract_tb(error.__traceback__)
        if self.result.stage == Stage.BUILD:
            frames = traceback.StackSummary.from_list([f for f in frames if _is_users(f.filename)])
        if frames and self.result.stage not in (Stage.LOAD, Stage.RUN):
            text += f"\nraised in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno}"
        return text


def _is_users(filename: str) -> bool:
    return "site-packages" not in filename and str(Path(__file__).parents[1]) not in filename
