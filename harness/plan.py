"""A plan says what a run will do. It is made at the edge, and the driver carries it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etconform.harness.case import Source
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

    def assess(self, batch: Batch, result: Result) -> None:
        batch.assess(result)
        if self.options.require_sharp and result.weak and not result.unexpected:
            result.standing = GateStatus.WEAK

    @property
    def planned(self) -> int:
        return sum(len(batch.named_cases) for batch in self.batches)
