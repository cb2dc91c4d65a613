"""A plan says what a run will do. It is made at the edge, and the driver carries it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etconform.harness.case import AnyCase, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.result import GateStatus, Outcome, Result
from etconform.harness.settings import Settings


@dataclass(frozen=True)
class Workload:
    """Cases on one flow, which has its options and its executor already.

    Attributes:
        flow: A function stands for a flow that only a child may make.
        assess: Fills in how a result stands against its baseline, and how to rerun it.
        claimed: If given, the run adds the flow's `operators` to it.
    """

    flow: Flow | Callable[[], Flow]
    named_cases: Sequence[AnyCase]
    assess: Callable[[Result], None]
    claimed: set[str] | None = None


@dataclass(frozen=True)
class Searched:
    """What a search for other forms found.

    Attributes:
        cases: The ids of those to add.
        operators: All that the backend was seen to take.
        failed: The error of each case that failed to quantize or lower, by its id.
        unrepeated: A line for each failure that no one case brought about again.
    """

    cases: frozenset[str] = frozenset()
    operators: frozenset[str] = frozenset()
    failed: Mapping[str, str] = field(default_factory=dict)
    unrepeated: tuple[str, ...] = ()

    @property
    def has_failures(self) -> bool:
        return bool(self.failed or self.unrepeated)


@dataclass(frozen=True)
class ReportPaths:
    csv: Path | None = None
    results: Path | None = None
    junit: Path | None = None
    html: Path | None = None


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

    workloads: Sequence[Workload]
    settings: Settings
    reports: ReportPaths = ReportPaths()
    shard: tuple[int, int] | None = None
    selection: str | None = None
    resume: bool = False
    require_run: bool = False
    require_pass: bool = False
    max_failures: int | None = None

    def assess(self, workload: Workload, result: Result) -> None:
        workload.assess(result)
        if self.settings.lower_only and result.result == Outcome.LOWERED_ONLY:
            result.standing = GateStatus.COSTLIER if result.growth else GateStatus.AS_EXPECTED
        if self.settings.require_sharp and result.weak and not result.unexpected:
            result.standing = GateStatus.WEAK

    @property
    def has_users_models(self) -> bool:
        cases = (case for workload in self.workloads for case in workload.named_cases)
        return any(isinstance(case, NamedCase) and case.is_users for case in cases)

    @property
    def planned(self) -> int:
        """The number of results."""
        return len(self.settings.cpus) * sum(
            len(workload.named_cases) for workload in self.workloads
        )
