"""Leads one case through the stages of one flow."""

import contextlib
import copy
import dataclasses
import hashlib
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from etconform.harness import signature
from etconform.harness.case import Listing
from etconform.harness.case_file import BadCaseFile
from etconform.harness.executor import CannotRun, Executor, Loaded, Program
from etconform.harness.flow import Flow
from etconform.harness.result import NOT_RUN, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.stages import build, export, lower, quantize, reference, serialize
from etconform.harness.stages.build import InputSet, Subject
from etconform.harness.stages.export import Exported
from etconform.harness.stages.lower import Delegation
from etconform.harness.verdict.budget import as_output
from etconform.harness.verdict.compare import Verdict, compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected
from etconform.harness.verdict.shadow import BudgetError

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

# Called on entering a stage, with the result so far and the input set that is about to run.
Progress = Callable[[Result, str | None], None]


class Pipeline:
    """The stages of one case, in order. `result` holds what is known so far."""

    def __init__(
        self,
        listing: Listing,
        flow: Flow,
        settings: Settings,
        progress: Progress = lambda result, input_set: None,
    ) -> None:
        self.listing, self.flow, self.settings = listing, flow, settings
        self.result = Result(listing.id, flow.name, dict(listing.params))
        self.expected: dict[str, list[Expected]] = {}
        self.progress = progress
        self._arithmetic = Arithmetic(flow.precision, flow.wider_bounds)
        self._quantization_snrs: list[float | None] = []

    def run(self) -> Result:
        """The whole path. Blame is left to the caller, which can outlive a crash."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                self._run(Path(folder, "program.pte"))
            except CannotRun as reason:
                self._end(Outcome.LOWERED_ONLY, str(reason), signature.of_text(str(reason)))
            except serialize.NoKernel as error:
                outcome = Outcome.SKIPPED if self.flow.delegates else None
                self._end(outcome or _OUTCOME_OF_ERROR[self.result.stage], str(error), str(error))
            except BudgetError as error:
                self.result.stage = Stage.COMPARE
                self._end(Outcome.UNKNOWN_FAIL, self._describe(error), "")
            except (Exception, SystemExit) as error:
                outcome = _OUTCOME_OF_ERROR[self.result.stage]
                self._end(outcome, self._describe(error), self._signature(error))
        return self.result

    def build(self) -> Subject:
        with self._stage(Stage.BUILD):
            subject = build.build(self.listing, self.settings.seed)
            suited = reference.suited(subject.input_sets, self.flow.precision, self.flow.quantizes)
            self.result.elements = subject.elements
            return dataclasses.replace(subject, input_sets=suited)

    def reference(self, subject: Subject) -> None:
        with self._stage(Stage.REFERENCE):
            # A quantized flow is judged against its quantized graph, which brings the budgets.
            arithmetic = None if self.flow.quantizes else self._arithmetic
            methods = reference.eager_methods(subject)
            self.expected = reference.expectations(methods, subject.input_sets, arithmetic)
            self.result.input_sets = dict.fromkeys(self.expected, NOT_RUN)

    def export(self, subject: Subject) -> dict[str, Exported]:
        with self._stage(Stage.EXPORT):
            return export.export(subject)

    def quantize(self, subject: Subject, exported: dict[str, Exported]) -> dict[str, Exported]:
        if not self.flow.quantizes:
            return exported
        with self._stage(Stage.QUANTIZE):
            quantized = quantize.quantize(subject, exported, self.flow)
            modules = {name: method.module for name, method in quantized.items()}
            eager = next(iter(self.expected.values()))
            calls = [quantized[call.method].in_layout(call) for call in subject.input_sets]
            with reference.keeping(b for module in modules.values() for b in module.buffers()):
                self.expected = reference.expectations(modules, calls, self._arithmetic)
            self._quantization_snrs = quantize.snrs(eager, next(iter(self.expected.values())))
            return quantized

    def lower(self, exported: Mapping[str, Exported]) -> Any:
        with self._stage(Stage.LOWER):
            edge = lower.lower(exported, self.flow)
            self.note_delegation(lower.count(edge))
            return edge

    def note_delegation(self, delegation: Delegation) -> None:
        self.result.delegated_ops = dict(sorted(delegation.delegated.items()))
        self.result.undelegated_ops = dict(sorted(delegation.undelegated.items()))
        self.result.partitions = delegation.partitions

    def serialize(self, edge: Any, path: Path, methods: list[str]) -> tuple[Program, set[str]]:
        """The program, and the kernels that it asks for."""
        reads_graphs = self.flow.executor and self.flow.executor.reads_graphs
        lowered = copy.deepcopy(lower.graphs(edge)) if reads_graphs else None
        with self._stage(Stage.SERIALIZE):
            kernels = serialize.serialize(edge, self.flow, path)
            self._note_program(path)
            return Program(path, methods, lowered), kernels

    def load(self, executor: Executor, program: Program, kernels: set[str]) -> Loaded:
        self.result.executor = executor.name
        with self._stage(Stage.LOAD):
            if lacking := executor.lacking(kernels):
                raise serialize.NoKernel(lacking)
            return executor.load(program)

    def compare(self, input_set: InputSet, outputs: Sequence[Any], none_failed: bool) -> Verdict:
        with self._stage(Stage.COMPARE, input_set.name):
            verdict = compare(list(map(as_output, outputs)), self.expected[input_set.name])
            self._note_verdict(input_set, verdict, first_failure=none_failed)
            return verdict

    def succeed(self) -> Result:
        """Ends a case of which every input set was compared and found right."""
        self.result.wider_bounds = self._arithmetic.wider_bounds_used
        self._check_quantization_error()
        self._end(self._success(), "", "")
        return self.result

    def _run(self, path: Path) -> None:
        subject = self.build()
        self.reference(subject)
        methods = list(subject.examples)
        kernels: set[str] = set()
        if self.settings.pte:
            if self.flow.quantizes:
                self.quantize(subject, self.export(subject))
            program = Program(self.settings.pte, methods)
            self._note_program(program.path)
        else:
            edge = self.lower(self.quantize(subject, self.export(subject)))
            program, kernels = self.serialize(edge, path, methods)
        self.result.wider_bounds = self._arithmetic.wider_bounds_used
        if reason := self.flow.why_only_lowers():
            self._check_quantization_error()
            raise CannotRun(reason)
        assert self.flow.executor
        self._execute(self.flow.executor, program, kernels, subject.input_sets)

    def _execute(
        self, executor: Executor, program: Program, kernels: set[str], input_sets: list[InputSet]
    ) -> None:
        loaded = self.load(executor, program, kernels)
        failures: list[tuple[Outcome, Stage, str, str]] = []
        for input_set in input_sets:
            if input_set.name not in self.expected:
                continue
            try:
                with self._stage(Stage.RUN, input_set.name):
                    outputs = loaded(input_set.method, input_set.leaves())
            except CannotRun:
                if not failures:
                    raise
                break
            except Exception as error:
                self.result.input_sets[input_set.name] = Outcome.PTE_RUN_FAIL.name
                text = f'input set "{input_set.name}": {self._describe(error)}'
                failures.append((Outcome.PTE_RUN_FAIL, Stage.RUN, text, self._signature(error)))
                if input_set is input_sets[0]:
                    break
                # A method that failed half way may refuse to run again.
                loaded = executor.load(program)
                continue
            for mismatch in self.compare(input_set, outputs, not failures).mismatches:
                place = "" if mismatch.output is None else f"output {mismatch.output}, "
                text = f'{place}input set "{input_set.name}": {mismatch.detail}'
                family = self.listing.base_name.rpartition("/")[2]
                mark = f"{mismatch.kind} from {family}"
                failures.append((Outcome.OUTPUT_MISMATCH_FAIL, Stage.COMPARE, text, mark))
        if failures:
            # A wrong answer is worse than a refusal.
            outcome, self.result.stage, _, mark = max(failures, key=lambda failure: failure[0])
            self._end(outcome, "\n".join(failure[2] for failure in failures), mark)
        else:
            self.succeed()

    def _success(self) -> Outcome:
        delegated = self.result.partitions or self.settings.pte or not self.flow.delegates
        return Outcome.SUCCESS if delegated else Outcome.SUCCESS_UNDELEGATED

    def _check_quantization_error(self) -> None:
        least = self.flow.min_sqnr
        for output, snr in enumerate(self._quantization_snrs):
            if least is not None and snr is not None and snr < least:
                self.result.stage = Stage.QUANTIZE
                raise ValueError(f"output {output} has an SQNR of {snr:.1f} dB, under {least} dB")

    def _note_program(self, path: Path) -> None:
        self.result.pte_bytes = path.stat().st_size
        with path.open("rb") as file:
            self.result.pte_sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def _note_verdict(self, input_set: InputSet, verdict: Verdict, first_failure: bool) -> None:
        """Keeps the figures of the first set, or the first wrong one, and the worst budget."""
        outcome = Outcome.OUTPUT_MISMATCH_FAIL if verdict.mismatches else self._success()
        self.result.input_sets[input_set.name] = outcome.name
        kept = self.result.outputs
        if not kept or (verdict.mismatches and first_failure):
            self.result.outputs = verdict.stats
            for stats, snr in zip(verdict.stats, self._quantization_snrs, strict=False):
                stats.quantization_snr = snr
        elif input_set.method == build.FORWARD:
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
        if isinstance(error, BadCaseFile):
            return str(error)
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
    return "site-packages" not in filename and str(Path(__file__).parent) not in filename
