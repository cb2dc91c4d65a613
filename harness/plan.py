"""A plan says what a run will do. It is made at the edge, and the driver carries it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from etconform.harness.case import Source
from etconform.harness.cpu import NATIVE, Cpu
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.result import GateStatus, Result
from etconform.harness.settings import Settings


@dataclass(frozen=True)
class RunOptions:
    """What the user asked for that can change a result, and so what a rerun must repeat.

    Attributes:
        executor: "cpp" or "command", in place of each flow's own.
        timeout: Seconds, if given. `Settings` has the limits that are in force.
        memory_limit: GiB, if given.
        threads: The counts, if any were asked for.
        guard: The known faults to avoid, if any: "ordinary" or "extremes".
    """

    seed: int = 0
    flow_options: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    stock: bool = False
    executor: str | None = None
    executor_command: Sequence[str] = ()
    timeout: float | None = None
    memory_limit: float | None = None
    plugins: Sequence[Path] = ()
    baseline_dir: Path | None = None
    segments: bool = True
    require_sharp: bool = False
    processors: Sequence[str] = (NATIVE,)
    threads: Sequence[int] = ()
    memory_check: bool = False
    guard: str | None = None
    explain: bool = True

    @property
    def cpus(self) -> tuple[Cpu, ...]:
        return tuple(Cpu(name, count) for name in self.processors for count in self.threads or [1])

    def placing(self, settings: Settings) -> Settings:
        """With where, and how often, each program runs."""
        return replace(
            settings, cpus=self.cpus, repeat=bool(self.threads), memory_check=self.memory_check
        )

    def of(self, result: Result) -> "RunOptions":
        """Those that give this one result again."""
        threads = [result.threads] if self.threads else []
        return replace(self, processors=[result.processor], threads=threads)


@dataclass(frozen=True)
class Batch:
    """Cases on one flow, which has its options and its executor already.

    Attributes:
        flow: A function stands for a flow that only a child may make.
        assess: Fills in how a result stands against its baseline, and how to rerun it.
    """

    flow: Flow | Callable[[], Flow]
    named_cases: Sequence[Source]
    assess: Callable[[Result], None]


@dataclass(frozen=True)
class ReportPaths:
    csv: Path | None = None
    results: Path | None = None
    junit: Path | None = None


@dataclass(frozen=True)
class Plan:
    """
    Attributes:
        shard: Which part this is, counted from 1, and of how many.
        selection: A digest of the cases and flows of all shards. Only a run of suites has one.
        resume: Whether to keep what `reports.results` holds already.
        require_run: Whether a case that is only lowered is a finding.
        require_pass: Whether a run with no pass at all is one.
        max_failures: The run stops after this many results that fail it.
    """

    batches: Sequence[Batch]
    settings: Settings
    options: RunOptions = RunOptions()
    reports: ReportPaths = ReportPaths()
    shard: tuple[int, int] | None = None
    selection: str | None = None
    resume: bool = False
    require_run: bool = False
    require_pass: bool = False
    max_failures: int | None = None

    def assess(self, batch: Batch, result: Result) -> None:
        batch.assess(result)
        if self.options.require_sharp and result.weak and not result.unexpected:
            result.standing = GateStatus.WEAK

    @property
    def planned(self) -> int:
        """The number of results."""
        return len(self.settings.cpus) * sum(len(batch.named_cases) for batch in self.batches)
