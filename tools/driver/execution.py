"""Carries out a plan, and works out the exit status."""

import contextlib
import os
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.plan import Plan, ReportPaths, Workload
from etconform.harness.result import GateStatus, Outcome, Result
from etconform.harness.running import runner
from etconform.harness.units import counted
from etconform.reporting.report import printable
from etconform.tools.driver import heartbeat, history, resuming, slow_lowering, stored
from etconform.tools.driver.reports import Reports

AS_EXPECTED, FINDING, WRONG_USE, INTERNAL_ERROR = range(4)


@dataclass
class Tally:
    """What the results so far mean for the exit status."""

    status: int = AS_EXPECTED
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    first_lowered: Result | None = None
    findings: int = 0

    def add(self, result: Result) -> None:
        self.findings += result.standing is None or result.standing.gates
        self.outcomes[result.result] += 1
        if result.result == Outcome.LOWERED_ONLY:
            self.first_lowered = self.first_lowered or result
        if result.internal_error:
            self.status = INTERNAL_ERROR
        elif result.standing == GateStatus.BROKEN:
            self.status = max(self.status, WRONG_USE)
        elif result.standing is None or result.standing.gates:
            self.status = max(self.status, FINDING)

    def unmet(self, plan: Plan) -> str | None:
        """How the run falls short of what the plan requires, if it does."""
        if plan.require_run and (first := self.first_lowered):
            count = counted(self.outcomes[Outcome.LOWERED_ONLY], "case")
            return f"{count} only lowered, such as {first.case} on {first.column}: {first.error}"
        if plan.require_pass and not any(outcome.passed for outcome in self.outcomes):
            failed = sum(count for outcome, count in self.outcomes.items() if outcome.failed)
            return f"no case passed: {failed} failed, {self.outcomes.total() - failed} skipped"
        return None


def check_writable(reports: ReportPaths, inputs: Sequence[Path] = ()) -> None:
    """Finds a bad report path before the run, and before any other report is overwritten."""
    check_paths(list(filter(None, astuple(reports))), inputs)


def check_paths(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if path.resolve() in taken and not path.is_char_device():
            raise UsageError(f"cannot write {path}: this command uses it for something else")
        taken.add(path.resolve())
        existed = os.path.lexists(path)
        try:
            path.open("a").close()
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        if not existed:
            path.unlink()


def check_unclaimed(path: Path, remedy: str) -> None:
    """Of a file that the command would write, and was not told to."""
    if os.path.lexists(path):
        raise UsageError(f"{path} exists already, and would be replaced. {remedy}")


def execute(plan: Plan, findings_expected: bool = False) -> int:
    """The exit status. A run that rewrites its baselines has `findings_expected`."""
    header = stored.header(plan)
    workloads, kept = resuming.resumed(plan, header) if plan.resume else (plan.workloads, [])
    done = f" {len(kept)} of them are done already." if kept else ""
    pace = f"with seed {plan.settings.seed}, {plan.settings.jobs} at a time"
    cpus = plan.settings.cpus
    places = " and on ".join(str(cpu) or NATIVE for cpu in cpus)
    where = f" on {places}" if any(map(str, cpus)) else ""
    print(f"Running {counted(plan.planned // len(cpus), 'case')}{where} {pace}.{done}", flush=True)
    tally = Tally()
    for result in kept:
        tally.add(result)
    with contextlib.ExitStack() as stack:
        if cache := plan.settings.cache:
            # It loads numpy, which must wait until threads are limited.
            from etconform.harness.cache.folder import Folder

            stack.callback(Folder(cache.folder).trim, int(plan.settings.cache_size * 2**30))
        ordered = history.failures_first(workloads, plan.reports)
        reports = stack.enter_context(contextlib.closing(Reports(plan.planned)))
        reports.open(plan, header, kept, console=True)
        heartbeat.show_on(reports.at_stage if sys.stdout.isatty() else None)
        stack.callback(heartbeat.show_on, None)
        heartbeat.has_shown(len(kept), plan.planned)
        for result in stack.enter_context(contextlib.closing(_results(ordered, plan))):
            reports.add(result)
            tally.add(result)
            heartbeat.has_shown(tally.outcomes.total(), plan.planned)
            if plan.max_failures and tally.findings >= plan.max_failures:
                break
    if tally.outcomes.total() < plan.planned:
        print(f"It stopped at --max_failures {plan.max_failures}.")
    status = AS_EXPECTED if findings_expected and tally.status == FINDING else tally.status
    if plan.shard and not plan.planned:
        index, count = plan.shard
        print(f"Nothing ran: shard {index}/{count} is empty, as there are more shards than cases.")
    if unmet := tally.unmet(plan):
        print(printable(f"--require_run: {unmet}"))
        status = max(status, FINDING)
    return status


def _results(workloads: Sequence[Workload], plan: Plan) -> Generator[Result, None, None]:
    for workload in workloads:
        results = runner.run(workload.named_cases, workload.flow, plan.settings, workload.claimed)
        with contextlib.closing(results):
            for result in results:
                plan.assess(workload, result)
                slow_lowering.tell_once(result)
                yield result


def ask_for_report(traceback: str) -> None:
    plea = "etconform: this is a bug in etconform. Please report it, with the traceback above."
    print(printable(traceback.rstrip()), plea, sep="\n", file=sys.stderr, flush=True)
