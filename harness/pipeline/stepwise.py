"""Leads one case through the stages of one flow."""

import dataclasses
import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from etconform.harness.authoring.case_file import BadCaseFile
from etconform.harness.bundle import artifact
from etconform.harness.case import NamedCase
from etconform.harness.executor import Program, Unreliable
from etconform.harness.flow import Flow
from etconform.harness.pipeline.requirements import Requirements
from etconform.harness.pipeline.trial import Progress, Trial
from etconform.harness.result import NOT_RUN, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.stages import build, export, lower, quantize, reference, serialize
from etconform.harness.stages.build import BuiltCase
from etconform.harness.stages.export import Exported
from etconform.harness.stages.lower import Delegation
from etconform.harness.verdict.budget import as_output
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Output
from etconform.harness.verdict.shadow import BudgetError


class Pipeline(Trial):
    """The stages of one case, in order."""

    def __init__(
        self,
        named_case: NamedCase,
        flow: Flow,
        settings: Settings,
        progress: Progress = lambda result, input_set: None,
    ) -> None:
        flow = flow.for_case(named_case.id)
        terms = Requirements(
            flow.delegates, bool(settings.pte), flow.min_sqnr, (), flow.tolerance, flow.partitions
        )
        super().__init__(Result(named_case.id, flow.name, dict(named_case.params)), terms, progress)
        self.named_case, self.flow, self.settings = named_case, flow, settings
        self._arithmetic = Arithmetic(flow.precision, flow.wider_bounds)
        self.result.wider_bounds = self._arithmetic.wider_bounds_used

    def run(self, bundle: Path | None = None) -> Result:
        """The whole path. With a `bundle`, the program is stored there before it runs."""
        with tempfile.TemporaryDirectory() as folder, self.ending_on_error():
            try:
                self._run(Path(folder, "program.pte"), bundle)
            except BudgetError as error:
                self.result.stage = Stage.COMPARE
                raise Unreliable(self._describe(error)) from None
        return self.result

    def build(self) -> BuiltCase:
        with self._stage(Stage.BUILD):
            built = build.build(self.named_case, self.settings.seed)
            within_range = reference.within_range(
                built.input_sets, self.flow.precision, self.flow.quantizes
            )
            self.result.elements = built.elements
            return dataclasses.replace(built, input_sets=within_range)

    def reference(self, built: BuiltCase) -> None:
        with self._stage(Stage.REFERENCE):
            # A quantized flow is judged against its quantized graph, which brings the budgets.
            arithmetic = None if self.flow.quantizes else self._budgeting()
            methods = reference.eager_methods(built)
            self.expected = reference.expectations(methods, built.input_sets, arithmetic)
            self.result.input_sets = dict.fromkeys(self.expected, NOT_RUN)

    def export(self, built: BuiltCase) -> dict[str, Exported]:
        with self._stage(Stage.EXPORT):
            return export.export(built)

    def quantize(self, built: BuiltCase, exported: dict[str, Exported]) -> dict[str, Exported]:
        if not self.flow.quantizes:
            return exported
        with self._stage(Stage.QUANTIZE):
            quantized = quantize.quantize(built, exported, self.flow)
            modules = {name: method.traced() for name, method in quantized.items()}
            eager = next(iter(self.expected.values()))
            calls = [quantized[call.method].in_layout(call) for call in built.input_sets]
            with reference.restoring(b for module in modules.values() for b in module.buffers()):
                self.expected = reference.expectations(modules, calls, self._budgeting())
            snrs = quantize.snrs(eager, next(iter(self.expected.values())))
            self.terms = dataclasses.replace(self.terms, quantization_snrs=snrs)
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
        lowered = lower.copied_graphs(edge) if reads_graphs else None
        with self._stage(Stage.SERIALIZE):
            kernels = serialize.serialize(edge, self.flow, path)
            self._note_program(path)
            return Program(path, methods, lowered), kernels

    def _run(self, path: Path, bundle: Path | None) -> None:
        built = self.build()
        self.reference(built)
        methods = list(built.examples)
        kernels: set[str] = set()
        if self.settings.pte:
            if self.flow.quantizes:
                self.quantize(built, self.export(built))
            program = Program(self.settings.pte, methods)
            self._note_program(program.path)
        else:
            edge = self.lower(self.quantize(built, self.export(built)))
            program, kernels = self.serialize(edge, path, methods)
        calls = [call for call in built.input_sets if call.name in self.expected]
        program = dataclasses.replace(program, calls=calls)
        if bundle:
            self._store(artifact.folder_of(bundle, self.result), program, kernels)
        self.execute(self.flow.executor, program, kernels)

    def _budgeting(self) -> Arithmetic | None:
        return self._arithmetic

    def _store(self, folder: Path, program: Program, kernels: set[str]) -> None:
        try:
            digest = artifact.store(folder, program, kernels, self.terms, self.expected)
        except (OSError, TypeError) as error:
            self.result.stage = Stage.LOAD
            raise Unreliable(f"cannot store {folder}: {error}") from None
        self.result.artifact = digest

    def _note_program(self, path: Path) -> None:
        self.result.pte_bytes = path.stat().st_size
        with path.open("rb") as file:
            self.result.pte_sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def _as_output(self, value: Any) -> Output:
        return as_output(value)

    def _describe(self, error: BaseException) -> str:
        return str(error) if isinstance(error, BadCaseFile) else super()._describe(error)
