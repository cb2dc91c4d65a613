"""A flow says how to lower a case, and where to run it.

Its parts are functions, so that defining a flow imports neither torch nor a vendor's packages.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness import machine
from etconform.harness.errors import UsageError, unknown
from etconform.harness.executor import Executor, PythonRuntime, why_not
from etconform.harness.shortcut import Shortcut
from etconform.harness.verdict.precision import NATIVE, Precision, WiderBound

# Takes nodes and a backend's id, and gives for each the reason to keep it out, or "".
Choice = Callable[[Sequence[Any], str | None], Sequence[str]]

# In the place of a path, in one of a flow's `file_options`.
GIVEN = "(given)"


@dataclass(frozen=True)
class Missing:
    """Why a flow cannot be used on this machine, and what to do about it."""

    reason: str
    cure: str


def lacks_in_executorch(path: str) -> bool:
    """Whether its package has no such file or folder. Nothing heavy is imported."""
    return not any((folder / path).exists() for folder in machine.package_folders("executorch"))


@dataclass(frozen=True)
class _Either:
    first: Choice
    second: Choice

    def __call__(self, ops: Sequence[Any], delegate: str | None) -> list[str]:
        both = zip(self.first(ops, delegate), self.second(ops, delegate), strict=True)
        return [a or b for a, b in both]


def _no_options() -> Mapping[str, Any]:
    return {}


@dataclass(frozen=True)
class Flow:
    """
    Attributes:
        partitioners: Makes the partitioners for one case. None delegates nothing.
        quantizer: Makes a PT2E quantizer for one case.
        precision: The coarsest arithmetic that the backend uses for floats.
        executor: What runs the program. With None, cases end as `LOWERED_ONLY`.
        wider_bounds: More room for named operators, such as "aten::tanh".
        min_sqnr: Fails a case whose quantized graph is further than this, in dB, from eager.
        tolerance: An `atol` and `rtol` that outputs must meet, as well as their budgets.
        partitions: The backend of each partition that a program must have, in order.
        cases: For a case's id, the fields that differ for it. None leaves it out of a suite.
        suite: A suite that is meant for this flow. Unless flows are named, the two go together
            and with nothing else.
        missing: Says what this machine lacks, if anything. It imports nothing heavy.
        prepare: Runs once before any case, in the process that workers are forked from.
        shortcuts: The backend's own, taken after `prepare` unless the run is `--stock`.
        options: Takes `--flow_option` values as keywords, and gives the fields that they change.
        quantize: Replaces that stage: takes a graph module and a function that calibrates a
            prepared one, and gives the converted module.
        quantize_eager: The same, for a quantizer that starts from the module itself: takes an
            `Exported` and the calls to calibrate with.
        lower: Replaces that stage: takes an `Exported` for each method, by name, and gives an
            `EdgeProgramManager`.
        serialize: Replaces that stage: takes the `EdgeProgramManager`, and gives an
            `ExecutorchProgramManager`.
        backend: The name that `-b` selects it by. The default is its file's stem, or for
            `flows.py` its folder's name.
        baselines: The folder of its baselines. The default is `baselines`, beside its file.
        export: Replaces the stages from `export` on: takes the module and its inputs, and gives
            either manager, a program's bytes, or the path of a `.pte` file.
        faults: The folders of its catalogues. The default is `faults`, beside its file. That of the
            portable kernels is added.
        keep_out: Internal. Chooses nodes that no partitioner may take.
        is_outside: Internal. Whether a plugin registered it.
        transform: Takes the `EdgeProgramManager` once it is lowered, and gives another.
        backend_config: Fields of the `ExecutorchBackendConfig` that it is serialized with.
        dynamic_grid: For a backend that quantizes at run time more finely than the graph says,
            in asymmetric int8. Takes the layer's `Op`, and gives the dimensions of its input
            that share a scale. Without it, the backend may choose any grid, which is blunter.
        requantizes_exactly: Whether a layer with fixed scales rounds its result to the nearest
            step. Without it, each element of a segment may be a step off, which is blunter.
        unquantizes_the_rest: Whether a node that the backend leaves out loses its quantization.
            Keeping one out then changes the outputs, so it is no test of a fault of values.
        emulator: What runs its delegate in the place of the hardware, if the executor's name does
            not say so. The support site does.
        has_readable_recipe: Whether `llm --pte` takes a program's quantized weights from the
            program itself, and not from `quantize_eager`.
        file_options: Those of its `options` that name a file of this machine. A baseline records
            only that one was `GIVEN`, and so much alone is taken from a results file or a bundle.
        replaces_as: The id of a backend with no partitioner, which replaces whatever its quantizer
            annotates. A node is kept from it by keeping it in float.
        packages: The vendor's, by their names on PyPI. Results and baselines record their versions.
        operators: Gives the names of those that the backend claims, such as "aten.add.Tensor". A
            run of the whole `operators` suite ends with the ones that no case reached. Other forms
            are sought only for these.
    """

    name: str
    partitioners: Callable[[], Sequence[Any]] | None = None
    quantizer: Callable[[], Any] | None = None
    precision: Precision = NATIVE
    executor: Executor | None = field(default_factory=PythonRuntime)
    wider_bounds: Mapping[str, WiderBound] = field(default_factory=dict)
    min_sqnr: float | None = None
    missing: Callable[[], Missing | None] = lambda: None
    prepare: Callable[[], object] = lambda: None
    shortcuts: Sequence[Shortcut] = ()
    options: Callable[..., Mapping[str, Any]] = _no_options
    quantize: Callable[[Any, Callable[[Any], None]], Any] | None = None
    lower: Callable[[Mapping[str, Any]], Any] | None = None
    serialize: Callable[[Any], Any] | None = None
    backend: str = ""
    baselines: Path | None = None
    tolerance: tuple[float, float] | None = None
    partitions: Sequence[str] | None = None
    cases: Mapping[str, Mapping[str, Any] | None] = field(default_factory=dict)
    suite: str | None = None
    quantize_eager: Callable[[Any, Sequence[Any]], Any] | None = None
    export: Callable[[Any, tuple[Any, ...]], Any] | None = None
    faults: Sequence[Path] = ()
    keep_out: Choice | None = None
    is_outside: bool = False
    transform: Callable[[Any], Any] | None = None
    backend_config: Mapping[str, Any] = field(default_factory=dict)
    packages: Sequence[str] = ()
    dynamic_grid: Callable[[Any], Sequence[int]] | None = None
    has_readable_recipe: bool = False
    requantizes_exactly: bool = False
    file_options: Sequence[str] = ()
    operators: Callable[[], Iterable[str]] | None = None
    replaces_as: str | None = None
    unquantizes_the_rest: bool = False
    emulator: str = ""

    @property
    def delegates(self) -> bool:
        return any(part is not None for part in (self.partitioners, self.lower, self.export))

    @property
    def quantizes(self) -> bool:
        return bool(self.quantizer or self.quantize or self.quantize_eager)

    def versions(self) -> dict[str, str]:
        """Of those of its `packages` that are installed."""
        return {name: found for name in self.packages if (found := machine.version(name))}

    def tries(self, case_id: str) -> bool:
        return self.cases.get(case_id, {}) is not None

    def for_case(self, case_id: str) -> "Flow":
        return replace(self, cases={}, **(self.cases.get(case_id) or {})) if self.cases else self

    def with_executors(self, change: Callable[[Executor | None], Executor | None]) -> "Flow":
        """Changes its executor, and those of single cases, unless a case is meant not to run."""
        cases = dict(self.cases)
        for case, fields in self.cases.items():
            executor = (fields or {}).get("executor")
            if (
                fields
                and executor
                and (isinstance(executor, PythonRuntime) or not executor.why_not())
            ):
                cases[case] = {**fields, "executor": change(executor)}
        return replace(self, executor=change(self.executor), cases=cases)

    def without_delegates(self) -> "Flow":
        bare: dict[str, Any] = dict.fromkeys(("partitioners", "lower", "export", "partitions"))
        return replace(self, **bare, keep_out=None, transform=None, dynamic_grid=None)

    def keeping_out(self, choice: Choice) -> "Flow":
        """These nodes, beside any that it keeps out already."""
        return replace(self, keep_out=_Either(self.keep_out, choice) if self.keep_out else choice)

    def why_only_lowers(self) -> str | None:
        return why_not(self.executor)

    def ready(self, options: Mapping[str, str]) -> "Flow":
        """The flow with these options. Asking for one that is missing here is an error."""
        if missing := self.missing():
            raise UsageError(f"flow {self.name} is missing: {missing.reason}. {missing.cure}")
        return self.with_options(options)

    def without_paths(self, options: Mapping[str, str]) -> dict[str, str]:
        return {key: GIVEN if key in self.file_options else value for key, value in options.items()}

    def options_again(
        self, stored: Mapping[str, str], asked: Mapping[str, str], runs_here: bool = True
    ) -> dict[str, str]:
        """Those of a stored run, with the files that are `asked` for now."""
        for name in self.file_options if runs_here else ():
            if name in stored and name not in asked:
                raise UsageError(f"that run had a {name} of its own. Add --flow_option {name}=FILE")
        for name in sorted(asked.keys() - set(self.file_options)):
            raise UsageError(f"--flow_option can only name a file here, and {name} names none")
        return {**self.without_paths(stored), **asked}

    def with_options(self, options: Mapping[str, str]) -> "Flow":
        if not options:
            return self
        known = inspect.signature(self.options).parameters
        for name in options.keys() - known.keys():
            raise unknown(f"{self.name} option", name, known)
        try:
            return replace(self, **self.options(**options))
        except ValueError as error:
            raise UsageError(f"bad option for {self.name}: {error}") from error


# Lowering with no delegate is the harness's own: blame needs it, whatever backends there are.
NO_DELEGATE = Flow("portable")
