"""A run's settings: one frozen value, passed down. It is the table of options too."""

import itertools
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness import machine, runtimes
from etconform.harness import option_forms as forms
from etconform.harness.cpu import NATIVE, Cpu, thread_counts
from etconform.harness.device import Device
from etconform.harness.errors import UsageError
from etconform.harness.limits import Limits
from etconform.harness.option_forms import SWITCH, Number
from etconform.harness.options import Affects, option
from etconform.harness.processors import known
from etconform.harness.runtimes import Runtime
from etconform.harness.stats import RUINED_SQNR

START_METHOD = "fork" if sys.platform == "linux" else "spawn"
MODEL_GIB = 16
_SECONDS, _MODEL_SECONDS, _PACK = 300, 1800, 32
_GIB = Number(float, 1e-3, 1e6, "GIB")
_GUARD = {
    "ordinary": ("guard", "keep nodes with known faults out of the delegate"),
    "extremes": (
        "guard_extremes",
        "as --guard, and also for faults that need NaN, infinity or huge values",
    ),
}


@dataclass(frozen=True)
class CacheState:
    """
    Attributes:
        started: When the run began, in nanoseconds. A file that has changed since is in doubt.
        environment: A digest of the variables, the packages and the machine.
        dependencies: What loading the flows and the suites rested on.
    """

    folder: Path
    started: int
    environment: str
    dependencies: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Settings:
    """Beside the options, it has what a command works out:

    Attributes:
        blame: Whether to ask the layers beneath a failure whose fault it is.
        has_models: Whether any case is a whole model, or a user's own.
        model_jobs: How many of the `jobs` may be whole models.
        cache: That of `cache_dir`. A case or a flow that is made from another must not use it.
        resumable: Whether each result must say what tensors a user's case had.
        only_cpus: In the place of those that the options give.
        device: What the `executor_command` said of itself, if anything.
    """

    # fmt: off
    seed: int = option(
        0, Affects.LOWERING, forms.Seed(), "a number, or 'random' (default: 0)",
        other_run=True, keyword=True)
    jobs: int = option(
        1, Affects.DISPLAY, Number(int, 1, 1024),
        "worker processes (default: what the cores and the memory allow)", short="j")
    plugins: tuple[Path, ...] = option(
        (), Affects.LOWERING, forms.Files("FILE.py"), "a file that defines FLOWS or SUITES",
        flag="plugin")
    flow_options: Mapping[str, str] = option(
        {}, Affects.LOWERING, forms.Pairs(), "a setting of the flow's",
        flag="flow_option", other_run=True, overlay=True, keyword=True)
    limits: Limits = option(
        Limits(), Affects.LOWERING, forms.SampleLimits(), "", other_run=True, overlay=True)
    stock: bool = option(
        False, Affects.LOWERING, SWITCH, "take no shortcuts inside torch and ExecuTorch",
        keyword=True)
    guard: str | None = option(
        None, Affects.LOWERING, forms.Levels(_GUARD), "", other_run=True, overlay=True)
    segments: bool = option(
        True, Affects.LOWERING, forms.AutoOrOff(),
        "off judges a deep network by its outputs alone (default: auto)", keyword=True)
    explore: bool = option(
        True, Affects.LOWERING, forms.AutoOrOff(),
        "off makes only the calls that your model gives (default: auto)",
        other_run=True, overlay=True, keyword=True)
    min_sqnr: float | None = option(
        None, Affects.LOWERING, Number(float, -1000, 1000, "DB"),
        f"the least SQNR that quantizing may leave of your model (default: {RUINED_SQNR:g})",
        other_run=True, overlay=True, keyword=True)

    lower_only: bool = option(
        False, Affects.RUNNING, SWITCH, "run nothing, and ask only that it lowers",
        other_run=True, keyword=True)
    executor: str | None = option(
        None, Affects.RUNNING, forms.OneOf(("python", "cpp"), usual="python"),
        "cpp runs programs through example_runner", other_run=True)
    executor_command: tuple[str, ...] = option(
        (), Affects.RUNNING, forms.Command(),
        "run each program with this command, which is given a folder")
    keep_alive: bool = option(
        False, Affects.RUNNING, SWITCH,
        "start that command once, with --serve, and send it each program and call")
    runtime: tuple[Runtime, ...] = option(
        (), Affects.RUNNING, forms.Runtimes(runtimes.read, "PYTHON|RELEASE"),
        "run each program on the ExecuTorch of each: another environment's Python, or a release "
        "such as 1.4.1, which is installed once", overlay=True, keyword=True)
    processor: tuple[str, ...] = option(
        (NATIVE,), Affects.RUNNING, forms.Items(known.names, "NAME"),
        "run each program on each of these: see `etconform processors`",
        other_run=True, keyword=True)
    threads: tuple[int, ...] = option(
        (), Affects.RUNNING, forms.Items(thread_counts, "N"),
        "run each program three times on each thread count, and require the same outputs",
        other_run=True, overlay=True, keyword=True)
    memory_check: bool = option(
        False, Affects.RUNNING, SWITCH,
        "fail on reads of unwritten memory, and on reads or writes out of bounds",
        other_run=True, overlay=True, keyword=True)
    soak: bool = option(
        False, Affects.RUNNING, SWITCH,
        "load and call it hundreds of times, beside other programs and from several threads",
        other_run=True, overlay=True, keyword=True)
    runtime_options: Mapping[str, str] = option(
        {}, Affects.RUNNING, forms.Pairs(), "an option of the backend's runtime",
        flag="runtime_option", other_run=True, overlay=True, keyword=True)
    pack: int | None = option(
        None, Affects.RUNNING, Number(int, 1, 256),
        f"the most cases that share a program or a worker (default: {_PACK} in a program)")
    timeout: float | None = option(
        None, Affects.RUNNING, Number(float, 1e-3, math.inf, "SECONDS"),
        f"for one case (default: {_SECONDS}, {_MODEL_SECONDS} with models, more in llm)",
        keyword=True)
    memory_limit: float | None = option(
        None, Affects.RUNNING, _GIB,
        "for one case's process (default: half of the machine's, or four fifths with -j1)")

    faults: bool = option(
        True, Affects.JUDGING, forms.AutoOrOff(),
        "off does not match failures against known faults (default: auto)")
    min_metric: float | None = option(
        None, Affects.JUDGING, Number(float, -math.inf, math.inf, "X"),
        "the least that your metric() may give for any of your calls",
        other_run=True, overlay=True, keyword=True)
    min_top1: float | None = option(
        None, Affects.JUDGING, Number(float, 0, 1, "SHARE"),
        "the least share of a classifier's answers that must be the float model's, from 0 to 1",
        other_run=True, overlay=True, keyword=True)

    baseline_dir: Path | None = option(
        None, Affects.GATING, forms.File("DIR"),
        "baselines that are read before the backend's own, and written instead")
    require_sharp: bool = option(
        False, Affects.GATING, SWITCH, "exit 1 on a weak pass", keyword=True)

    start_method: str = option(
        START_METHOD, Affects.DISPLAY, forms.OneOf(("fork", "spawn")),
        f"how workers start (default: {START_METHOD})")
    memory_budget: float | None = option(
        None, Affects.DISPLAY, _GIB,
        f"for all whole models that run at once (default: what is free, up to {MODEL_GIB})")
    artifact_dir: Path | None = option(
        None, Affects.DISPLAY, forms.File("DIR"), "store the programs, for `replay`")
    failing_inputs: Path | None = option(
        Path("failing_inputs"), Affects.DISPLAY, forms.File("DIR"),
        "where a made-up input that fails is saved (default: failing_inputs)", keyword=True)
    cache_dir: Path | None = option(
        None, Affects.DISPLAY, forms.File("DIR"),
        "keep programs here, and lower only what changed", flag="cache")
    cache_size: float = option(
        5.0, Affects.DISPLAY, Number(float, 1e-6, 1e6, "GIB"),
        "the most that --cache may hold (default: 5)")
    # fmt: on

    blame: bool = True
    has_models: bool = False
    model_jobs: int = 1
    cache: CacheState | None = None
    resumable: bool = False
    only_cpus: tuple[Cpu, ...] = ()
    device: Device | None = None

    def __post_init__(self) -> None:
        if self.executor and self.executor_command:
            raise UsageError("--executor and --executor_command both say what runs it. Keep one")
        if self.lower_only and self.limits_quality:
            raise UsageError("--lower_only runs nothing, so it cannot hold outputs to a limit")
        if self.artifact_dir and self.min_metric is not None:
            raise UsageError("a bundle holds no code, so its replay could not apply --min_metric")
        if self.soak and tuple(self.processor) != (NATIVE,):
            raise UsageError("--soak runs on this machine's own processor. Leave out --processor")
        if self.keep_alive and not self.executor_command:
            raise UsageError("--keep_alive is for an --executor_command")
        needs_runner = self.memory_check or self.soak or tuple(self.processor) != (NATIVE,)
        if self.runtime and (self.executor_name or needs_runner):
            raise UsageError(
                "--runtime runs programs in that environment's Python, so it goes with none of "
                "--executor, --executor_command, --processor, --memory_check and --soak"
            )
        runs = self.executor_name or self.threads or self.memory_check or self.require_sharp
        tunes = self.soak or self.runtime or self.runtime_options
        if self.lower_only and (runs or tunes or tuple(self.processor) != (NATIVE,)):
            raise UsageError(
                "--lower_only runs nothing. Leave out the flags that say how to run, such as "
                "--executor, --processor and --threads"
            )

    @property
    def limits_quality(self) -> bool:
        return self.min_metric is not None or self.min_top1 is not None

    @property
    def cpus(self) -> tuple[Cpu, ...]:
        """A program is lowered once, and has a result on each."""
        counts = self.threads or (1,)
        names = [runtime.name for runtime in self.runtime] or [""]
        places = itertools.product(names, self.processor, counts)
        return self.only_cpus or tuple(Cpu(name, n, runtime) for runtime, name, n in places)

    @property
    def executor_name(self) -> str | None:
        """Of the one that takes the place of each flow's own."""
        return "command" if self.executor_command else self.executor

    @property
    def seconds(self) -> float:
        """For one case."""
        return self.timeout or (_MODEL_SECONDS if self.has_models else _SECONDS)

    @property
    def memory_bytes(self) -> int:
        """For one case's process."""
        if self.memory_limit:
            return int(self.memory_limit * 2**30)
        return int(machine.memory() * (0.8 if self.jobs == 1 else 0.5))

    @property
    def pack_size(self) -> int:
        return self.pack or _PACK

    @property
    def stores_programs(self) -> bool:
        return bool(self.artifact_dir or self.cache)

    def on(self, cpus: Iterable[Cpu]) -> "Settings":
        return replace(self, only_cpus=tuple(cpus))

    def asking_for(self, cpu: Cpu) -> "Settings":
        """With the options that give the result on this one alone."""
        threads = (cpu.threads,) if self.threads else ()
        runtime = (runtimes.named(cpu.runtime, self.runtime),) if cpu.runtime else ()
        alone = replace(self, only_cpus=(), threads=threads)
        return replace(alone, processor=(cpu.processor,), runtime=runtime)

    def without_limits_on_quality(self) -> "Settings":
        return replace(self, min_metric=None, min_top1=None)

    def for_experiments(self) -> "Settings":
        """Of a case that is made from another, to see how it ends."""
        storing_nothing = replace(self, artifact_dir=None, cache=None, failing_inputs=None)
        return replace(storing_nothing, resumable=False, blame=False)
