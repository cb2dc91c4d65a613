"""Gives a flow the executor that runs its programs on a processor, or in another runtime."""

import functools
from collections.abc import Iterable
from dataclasses import replace

from etconform.harness import runtimes
from etconform.harness.cpu import DEFAULT, NATIVE, Cpu
from etconform.harness.errors import UsageError
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.executors import cpp_runner
from etconform.harness.executors.cpp_runner import CppRunner, Launcher
from etconform.harness.executors.served import SCRIPT, OtherRuntime
from etconform.harness.flow import Flow, Missing
from etconform.harness.processors import releases
from etconform.harness.processors.known import AARCH64, PROCESSORS, Processor
from etconform.harness.processors.toolchain import Toolchain
from etconform.harness.runtimes import Runtime


def placed(flow: Flow, cpu: Cpu, given: Iterable[Runtime] = ()) -> Flow:
    """Raises `UsageError` if the flow cannot run there. `given` are those of `--runtime`."""
    runtime = runtimes.named(cpu.runtime, given) if cpu.runtime else None
    if runtime and not runtime.is_ours:
        return flow.with_executors(functools.partial(_in_runtime, runtime, flow.name, cpu.threads))
    if replace(cpu, runtime="") == DEFAULT:
        return flow

    def change(executor: Executor | None) -> Executor:
        if cpu.processor == NATIVE and isinstance(executor, PythonRuntime):
            return replace(executor, threads=cpu.threads)
        return on_runner(executor, flow.name, cpu)

    return flow.with_executors(change)


def _in_runtime(
    runtime: Runtime, flow_name: str, threads: int, executor: Executor | None
) -> OtherRuntime:
    """Installs a release."""
    if not isinstance(executor, PythonRuntime):
        runs_on = f"runs on {executor.name}" if executor else "is only lowered"
        raise UsageError(f"{flow_name} {runs_on}, and --runtime needs ExecuTorch's runtime")
    python = runtime.python or str(releases.python_of(runtime.version))
    # -E, since our PYTHONPATH may name our own ExecuTorch.
    words = (python, "-E", str(SCRIPT), str(threads))
    return OtherRuntime(words, executor, version=runtime.version)


def on_runner(executor: Executor | None, flow_name: str, cpu: Cpu) -> CppRunner:
    """In the place of ExecuTorch's runtime."""
    runtime = executor.runtime if isinstance(executor, CppRunner) else executor
    if not isinstance(runtime, PythonRuntime):
        runs_on = f"runs on {runtime.name}" if runtime else "is only lowered"
        raise UsageError(
            f"{flow_name} {runs_on}, and --processor, --threads, --memory_check and --soak "
            "need ExecuTorch's runtime"
        )
    on_cpu = launcher(PROCESSORS[cpu.processor])
    return replace(cpp_runner.in_place_of(runtime, on_cpu, flow_name), threads=cpu.threads)


@functools.cache
def launcher(processor: Processor) -> Launcher:
    """Installs what it needs."""
    try:
        found = _launcher(processor)
    except UsageError as error:
        what = "the C++ runner" if processor.name == NATIVE else f"the processor {processor.name}"
        raise UsageError(f"{what} is missing: {error}") from None
    if processor.name != NATIVE and (lack := _why_not_itself(processor, found.features)):
        raise UsageError(f"the processor {processor.name} is missing: {lack.reason}. {lack.cure}")
    return found


def missing(processor: Processor) -> Missing | None:
    """It installs nothing."""
    if processor.name == NATIVE:
        return None
    if not is_installed(processor):
        return _toolchain(processor).missing()
    return _why_not_itself(processor, _launcher(processor).features)


def is_installed(processor: Processor) -> bool:
    given = processor.platform != AARCH64 and cpp_runner.find()
    return bool(given) or _toolchain(processor).runner.exists()


def _toolchain(processor: Processor) -> Toolchain:
    return Toolchain("aarch64" if processor.platform == AARCH64 else "x86_64")


def _launcher(processor: Processor) -> Launcher:
    tools = _toolchain(processor)
    if processor.name != NATIVE and processor.platform == AARCH64:
        words = (*tools.emulator(processor.model), str(tools.install()))
        return Launcher(words, processor.platform, processor.name)
    runner = cpp_runner.find() or str(tools.install())
    level = ("env", f"ETCONFORM_X86_LEVEL={processor.model}") if processor.model else ()
    return Launcher((*level, runner), processor.platform, processor.name)


def _why_not_itself(processor: Processor, features: tuple[str, ...]) -> Missing | None:
    """A pass would then be that of other kernels."""
    if processor.newest in features and processor.beyond not in features:
        return None
    reason = f"the runtime detects {', '.join(features) or 'no feature'} there"
    return Missing(reason, f"Use ExecuTorch's own wheel, on a machine with {processor.newest}.")
