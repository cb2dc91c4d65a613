"""Progress while a run lasts, and the closing summary."""

import shutil
import tempfile
import textwrap
from collections import Counter
from typing import TextIO

from tqdm import tqdm

from etconform.harness.result import PYTHON_RUNTIME, GateStatus, Outcome, Result, Stage
from etconform.reporting.analysis import model_table
from etconform.reporting.analysis.findings import Findings
from etconform.reporting.report import Report, aligned, cut_short, printable

_ERROR_LINES = 8

# Its watchdog is a thread, and workers are forked from this process.
tqdm.monitor_interval = 0


def describe(result: Result) -> str:
    """A result that needs attention, ending with what to type next."""
    title = f"{str(result.standing or '').upper()}  {_headline(result)}"
    lines = [line[:300] for line in result.error.splitlines() if line.strip()]
    if len(lines) > _ERROR_LINES:
        lines[_ERROR_LINES:] = [f"... and {len(lines) - _ERROR_LINES} more lines in the results"]
    if len(result.failing_sets) > 1:
        lines.append(f"failing input sets: {' '.join(result.failing_sets)}")
    if result.standing in (GateStatus.LOST_DELEGATION, GateStatus.GAINED_DELEGATION):
        lines.append(f"undelegated now: {result.undelegated_ops or 'nothing'}")
    if result.baseline:
        lines.append(f"baseline: {result.baseline}")
    if result.rerun:
        lines.append(f"rerun it:  {result.rerun}")
    if result.shrink:
        lines.append(f"shrink it: {result.shrink}")
    return printable("\n".join([title.strip(), textwrap.indent("\n".join(lines), "  ")]))


def describe_finding(count: int, smallest: Result) -> str:
    tally = f"The smallest of {count} cases" if count > 1 else "One case"
    return f"{printable(tally + ' with: ' + smallest.signature)}\n{describe(smallest)}"


def _headline(result: Result) -> str:
    outcome = result.result
    what = (outcome.detail or outcome.name.replace("_", " ")).lower()
    notes = [str(result.blame)] if result.blame and outcome.failed else []
    if result.executor not in (None, PYTHON_RUNTIME):
        notes.append(f"on {result.executor}")
    if result.weak:
        notes.append("weak: the budget is as wide as the output")
    if outcome.failed and result.standing == GateStatus.AS_EXPECTED:
        notes.append("known")
    return f"{result.case}  {result.flow}  {what}" + (f" ({', '.join(notes)})" if notes else "")


class ConsoleReport(Report):
    """A bar with the time left on a terminal; elsewhere a plain line for each result."""

    def __init__(self, stream: TextIO, planned: int) -> None:
        self._stream, self._planned = stream, planned
        self._outcomes: Counter[Outcome] = Counter()
        self._standings: Counter[GateStatus | None] = Counter()
        self._remarks: Counter[str] = Counter()
        # On disk, so that memory does not grow with the number of differences.
        self._attention = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._findings = Findings()
        self._models: list[Result] = []
        self._bar = None
        if stream.isatty():
            self._bar = tqdm(total=planned, file=stream, unit="case", leave=False, smoothing=0.05)

    def add(self, result: Result) -> None:
        self._outcomes[result.result] += 1
        self._standings[result.standing] += 1
        self._remarks.update(_remarks(result))
        if result.model:
            self._models.append(result)
        noteworthy = result.standing not in (None, GateStatus.AS_EXPECTED)
        if result.is_sample and result.result.failed:
            self._findings.add(result)
        elif noteworthy:
            self._attention.write(f"\n{describe(result)}\n")
        line = printable(_headline(result))
        if self._bar is None:
            self._print(f"[{self._outcomes.total()}/{self._planned}] {line}")
            return
        if noteworthy:
            self._bar.write(line, file=self._stream)
        self._bar.update()

    def close(self, unfinished: int) -> None:
        if self._bar is not None:
            self._bar.close()
        if self._models:
            self._print("\n" + "\n".join(aligned(model_table.rows(self._models))))
        if known := [(n, r) for n, r in self._findings if r.standing == GateStatus.AS_EXPECTED]:
            self._print("\nFindings that the baseline knows, each with its smallest example:")
            for count, smallest in known:
                self._print(printable(f"{count:6}  {_headline(smallest)}: {smallest.signature}"))
        self._print("\n" + "\n".join(self._totals()))
        for count, smallest in self._findings:
            if smallest.standing != GateStatus.AS_EXPECTED:
                self._print(f"\n{describe_finding(count, smallest)}")
        with self._attention as attention:
            attention.seek(0)
            shutil.copyfileobj(attention, self._stream)
        tally = [
            f"{n} {s}" for s, n in self._standings.items() if s and s != GateStatus.AS_EXPECTED
        ]
        if unfinished:
            self._print(f"\n{cut_short(unfinished)}")
        elif tally:
            self._print(f"\nNot as expected: {', '.join(tally)}.")

    def _totals(self) -> list[str]:
        counts = self._outcomes

        def count(kind: str) -> int:
            return sum(number for outcome, number in counts.items() if getattr(outcome, kind))

        undelegated = counts[Outcome.SUCCESS_UNDELEGATED] + self._remarks.pop(_NO_DELEGATE, 0)
        return [
            f"{count('passed')} passed, {count('failed')} failed, {count('skipped')} skipped, "
            f"of {self._planned}",
            f"  passed: {count('passed') - undelegated} delegated, {undelegated} undelegated",
            *(f"  {o.detail}: {n}" for o, n in sorted(counts.items()) if o.detail),
            *(f"  {printable(remark)}: {n}" for remark, n in sorted(self._remarks.items())),
        ]

    def _print(self, text: str) -> None:
        print(text, file=self._stream, flush=True)


_NO_DELEGATE = "passed with no delegate"
_REJECTERS = {Stage.REFERENCE: "eager", Stage.EXPORT: "export"}


def _remarks(result: Result) -> list[str]:
    remarks = [f"wider bound on {op} ({why})" for op, why in result.wider_bounds.items()]
    if result.result == Outcome.SUCCESS and result.undelegated_ops and not result.partitions:
        remarks.append(_NO_DELEGATE)
    if result.result.failed and result.standing == GateStatus.AS_EXPECTED:
        remarks.append("failures that the baseline knows")
    if result.result == Outcome.SKIPPED and result.stage in _REJECTERS:
        remarks.append(f"rejected by {_REJECTERS[result.stage]}")
    if result.packed:
        remarks.append("passed in a program shared with other samples")
    if result.weak:
        remarks.append("weak passes, whose budget is as wide as the output")
    if result.executor not in (None, PYTHON_RUNTIME):
        remarks.append(f"run on {result.executor}")
    return remarks
