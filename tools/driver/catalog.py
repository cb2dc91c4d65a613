"""Finds the suites and the flows: ours, installed packages', and those in `--plugin` files."""

import contextlib
import importlib
import importlib.metadata
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from etconform import backends, suites
from etconform.harness import runtime_options
from etconform.harness.authoring.case_file import CaseFile, import_file
from etconform.harness.case import NamedCase
from etconform.harness.dependencies import watch
from etconform.harness.errors import BadCase, UsageError, unknown
from etconform.harness.executor import PythonRuntime, with_asked_options, with_usual_options
from etconform.harness.executors import command, cpp_runner
from etconform.harness.faults.guard import guarded
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.processors import placing
from etconform.harness.settings import Settings
from etconform.tools.driver import devices

ENTRY_POINT_GROUP = "etconform.flows"
# The suite that `Limits` apply to.
DRAWN_SUITE = "generated"
# What the fuzzer's ids and baselines have in the place of a suite.
FUZZ = "fuzz"
# Stands for the flows that case files bring, in baselines and wherever else they are not yet made.
OF_FILES = Flow("export", partitioners=list)
# The flow's name in the result of a finished program, unless one is named.
OF_PROGRAMS = "pte"


def suite_names() -> list[str]:
    return _subpackages(suites)


def named_cases(suite: str, limits: Limits | None = None) -> list[NamedCase]:
    if suite not in suite_names():
        raise unknown("suite", suite, suite_names())
    module = importlib.import_module(f"{suites.__name__}.{suite}")
    return list(
        module.named_cases(limits or Limits()) if suite == DRAWN_SUITE else module.named_cases()
    )


def fresh_cases() -> ModuleType:
    """The fuzzer's. Imported by name, so that other suites' targets do not depend on it."""
    return importlib.import_module(f"{suites.__name__}.{DRAWN_SUITE}.fresh")


class Flows:
    """Every registered flow, by name. A module registers the flows in its `FLOWS`."""

    def __init__(self, plugins: Sequence[Path] = ()) -> None:
        self.by_name: dict[str, Flow] = {}
        self._backend_of_alias: dict[str, str] = {}
        for name in _subpackages(backends):
            load = partial(importlib.import_module, f"{backends.__name__}.{name}.flows")
            self._register(*_loaded(f"backend {name}", load), is_outside=False)
        for source, module in plugins_of(plugins):
            self._register(source, module, is_outside=True)

    def named(self, flow_names: Sequence[str], backend_names: Sequence[str]) -> list[Flow]:
        chosen = {}
        for name in backend_names:
            if name not in self._backend_of_alias:
                raise unknown("backend", name, self._backend_of_alias)
            backend = self._backend_of_alias[name]
            chosen.update({n: flow for n, flow in self.by_name.items() if flow.backend == backend})
        for name in flow_names:
            if name not in self.by_name:
                raise unknown("flow", name, self.by_name)
            chosen[name] = self.by_name[name]
        return list(chosen.values())

    def meant_for(self, suite: str | None) -> list[Flow]:
        """The suite's own flows, or else those that belong to no suite."""
        flows = self.by_name.values()
        return [f for f in flows if f.suite == suite] or [f for f in flows if not f.suite]

    def catalogues(self) -> tuple[Path, ...]:
        return tuple(
            dict.fromkeys(folder for flow in self.by_name.values() for folder in flow.faults)
        )

    def with_every_catalogue(self, flow: Flow) -> Flow:
        """For a user's own, which may lower to any backend. It gets their runtime options too."""
        usual: dict[str, runtime_options.Value] = {}
        for runtime in (known.executor for known in self.by_name.values()):
            usual |= runtime.chosen_options if isinstance(runtime, PythonRuntime) else {}
        flow = flow.with_executors(partial(with_usual_options, usual))
        return replace(flow, faults=tuple(dict.fromkeys([*flow.faults, *self.catalogues()])))

    def _register(self, source: str, module: ModuleType, is_outside: bool) -> None:
        flows = getattr(module, "FLOWS", [] if hasattr(module, "SUITES") else None)
        if not isinstance(flows, list | tuple) or not all(isinstance(f, Flow) for f in flows):
            raise UsageError(f"{source} must define FLOWS, a list of Flow")
        file = Path(str(module.__file__))
        for flow in flows:
            # The recipes' names are ExecuTorch's, and a user's own flow may have had one first.
            if flow.name in self.by_name and not self.by_name[flow.name].suite:
                raise UsageError(f"{source} registers the flow {flow.name}, which exists already")
            backend = flow.backend or (file.parent.name if file.stem == "flows" else file.stem)
            # Through Bazel's links, so that a rewritten baseline lands in the source tree.
            baselines = flow.baselines or file.resolve().parent / "baselines"
            faults = (*(flow.faults or [file.resolve().parent / "faults"]), _portable_faults())
            self.by_name[flow.name] = replace(
                flow,
                backend=backend,
                baselines=baselines,
                faults=tuple(dict.fromkeys(faults)),
                is_outside=is_outside,
            )
            for alias in (backend, *getattr(module, "ALIASES", ())):
                self._backend_of_alias[alias] = backend


def executing(flow: Flow, settings: Settings) -> Flow:
    """The flow with the executor that the options ask for. It can run on each of their CPUs."""
    if asked := settings.runtime_options:
        instead = "runtime" if settings.runtime else settings.executor_name
        flow = flow.with_executors(partial(with_asked_options, asked, instead))
    if settings.lower_only:
        flow = flow.with_executors(lambda executor: None)
    elif settings.executor_command:
        flow = command.through_command(flow, devices.command_of(settings))
    elif settings.executor:
        flow = cpp_runner.through_runner(flow)
    if settings.guard:
        flow = guarded(flow, settings.guard == "extremes")
    for cpu in settings.cpus:
        placing.placed(flow, cpu, settings.runtime)
        if settings.memory_check or settings.soak:
            placing.on_runner(flow.executor, flow.name, cpu)
    return flow


def brings_its_flow(case: NamedCase) -> bool:
    """Whether its file has an `export` or a `flow`, which serves unless a flow is named."""
    return bool(case.file and case.file.suffix == ".py" and CaseFile(case.file).has_flow())


def flow_of_file(case: NamedCase, settings: Settings) -> Callable[[], Flow]:
    """Only a child may call what this gives."""
    assert case.file
    return partial(_flow_of_file, CaseFile(case.file), settings)


def _flow_of_file(file: CaseFile, settings: Settings) -> Flow:
    flow = file.ready_flow(dict(settings.flow_options))
    flow = Flows(settings.plugins).with_every_catalogue(flow)
    # The executor is no part of lowering.
    with watch.watching(False):
        return executing(flow, settings)


def flow_of_program(path: Path, settings: Settings) -> Callable[[], Flow]:
    """That which would have made a finished program. Only a child may call what this gives."""
    return partial(_flow_of_program, path, settings)


def _flow_of_program(path: Path, settings: Settings) -> Flow:
    from etconform.harness.stages.program_file import ProgramFile

    registered, backends = Flows(settings.plugins), set[str]()
    # The case's result says what is wrong with the file.
    with contextlib.suppress(BadCase):
        backends = ProgramFile(path).backends()
    flow = registered.with_every_catalogue(Flow(OF_PROGRAMS))
    for known in registered.meant_for(None):
        runtime = known.executor
        fits = isinstance(runtime, PythonRuntime) and {runtime.needs} == backends
        if fits and not (known.quantizes or known.missing() or known.why_only_lowers()):
            flow = replace(known.ready(settings.flow_options), name=OF_PROGRAMS)
            break
    return executing(flow, settings)


def is_plugin(module: str) -> bool:
    """Whether a module of this name is a user's file, or part of an entry point's package."""
    entries = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    packages = {entry.module.partition(".")[0] for entry in entries}
    return module.startswith("etconform_file_") or module.partition(".")[0] in packages


def plugins_of(files: Sequence[Path]) -> Iterator[tuple[str, ModuleType]]:
    """The installed ones and these, each with what to call it in an error."""
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        yield _loaded(f"entry point {entry.value}", entry.load)
    for path in files:
        yield _loaded(f"plugin {path}", partial(import_file, path))


def _loaded(source: str, load: Callable[[], ModuleType]) -> tuple[str, ModuleType]:
    try:
        return source, load()
    except Exception as error:
        raise UsageError(f"cannot load {source}: {type(error).__name__}: {error}") from None


def _portable_faults() -> Path:
    return Path(str(backends.__file__)).resolve().parent / "portable" / "faults"


def _subpackages(package: ModuleType) -> list[str]:
    return sorted(info.name for info in pkgutil.iter_modules(package.__path__) if info.ispkg)
