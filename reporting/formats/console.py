"""Progress while a run lasts, and the closing summary."""

import shlex
import textwrap
from collections import Counter
from typing import TextIO

from tqdm import tqdm

from etconform.harness.result import AtStage, Blame, GateStatus, Outcome, Result, Stage
from etconform.harness.stats import Agreement, Segments
from etconform.reporting import files
from etconform.reporting.analysis import disagreements, findings, model_table
from etconform.reporting.formats import model_summary
from etconform.reporting.report import Report, aligned, cut_short, printable

_ERROR_LINES = 8
_LOWERED_REASONS, _SKIP_REASONS = 20, 5
_QUIET = (None, GateStatus.AS_EXPECTED, GateStatus.PORTABLE)

# Its watchdog is a thread, and workers are forked from this process.
tqdm.monitor_interval = 0


def describe(result: Result) -> str:
    """A result that needs attention, ending with what to type next."""
    title = f"{str(result.standing or '').upper()}  {_headline(result)}"
    lines = [line[:300] for line in result.error.splitlines() if line.strip()]
    if len(lines) > _ERROR_LINES:
        lines[_ERROR_LINES:] = [f"... and {len(lines) - _ERROR_LINES} more lines in the results"]
    if result.internal_error:
        lines.append("This is a bug in etconform. Please report it, with this traceback:")
        lines += [f"  {line}" for line in result.internal_error.splitlines()]
    if result.flaky:
        lines.append("It is flaky: it passed when it was tried again.")
    if len(result.failing_sets) > 1:
        lines.append(f"failing input sets: {' '.join(result.failing_sets)}")
    if result.saved_inputs:
        lines.append(f"its input is saved: --inputs {shlex.join(result.saved_inputs)}")
    lines += [f"known fault {name}: {note}" for name, note in result.fault_notes.items()]
    if result.standing in (GateStatus.LOST_DELEGATION, GateStatus.GAINED_DELEGATION):
        lines.append(f"undelegated now: {result.undelegated_ops or 'nothing'}")
    lines += result.growth
    if result.baseline:
        lines.append(f"baseline: {result.baseline}")
    if result.rerun:
        lines.append(f"rerun it:  {result.rerun}")
    if result.shrink:
        lines.append(f"shrink it: {result.shrink}")
    return printable("\n".join([title.strip(), textwrap.indent("\n".join(lines), "  ")]))


def describe_finding(count: int, smallest: Result) -> str:
    tally = f"The smallest of {count} cases" if count > 1 else "One case"
    return f"{printable(tally + ' with: ' + findings.name(smallest))}\n{describe(smallest)}"


def weakness(result: Result) -> str:
    return (result.segments and result.segments.doubt) or "the budget is as wide as the output"


def _established(segments: Segments) -> str:
    exact = segments.agreement == Agreement.EXACT
    how = "bit for bit" if exact else f"to {segments.agreement_snr or 0:.0f} dB, as rounding allows"
    return f"{segments.count} segments right, and the uncut program agrees with them {how}"


def _headline(result: Result) -> str:
    outcome = result.result
    what = (outcome.detail or outcome.name.replace("_", " ")).lower()
    notes = [str(result.blame)] if result.blame and outcome.failed else []
    if result.internal_error:
        notes = ["a fault of etconform's"]
    if result.flaky:
        notes.append("flaky")
    if result.notable_executor:
        notes.append(f"on {result.executor}")
    if result.weak:
        notes.append(f"weak: {weakness(result)}")
    elif outcome.passed and result.segments:
        notes.append(_established(result.segments))
    if outcome.failed and result.standing == GateStatus.AS_EXPECTED:
        notes.append("known")
    return f"{result.case}  {result.column}  {what}" + (f" ({', '.join(notes)})" if notes else "")


class ConsoleReport(Report):
    """A bar with the time left on a terminal; elsewhere a plain line for each result."""

    def __init__(self, stream: TextIO, planned: int, summarize: bool = False) -> None:
        self._stream, self._planned, self._summarize = stream, planned, summarize
        self._outcomes: Counter[Outcome] = Counter()
        self._standings: Counter[GateStatus | None] = Counter()
        self._remarks: Counter[str] = Counter()
        self._why_lowered: Counter[str] = Counter()
        self._why_skipped: Counter[str] = Counter()
        self._name = str(getattr(stream, "name", "the console"))
        # So that memory does not grow with the number of differences.
        self._attention = files.Spool(self._name)
        self._findings, self._explanation = findings.Findings(), findings.Explanation()
        self._models: list[Result] = []
        # A case's results come together.
        self._latest: list[Result] = []
        self._disagreements: list[list[str]] = []
        self._bar = None
        if stream.isatty():
            self._bar = tqdm(total=planned, file=stream, unit="case", leave=False, smoothing=0.05)

    def add(self, result: Result) -> None:
        self._outcomes[result.result] += 1
        self._standings[result.standing] += 1
        self._remarks.update(_remarks(result))
        self._explanation.add(result)
        if result.result == Outcome.LOWERED_ONLY:
            self._why_lowered[_first_line(result.error)] += 1
        elif result.result == Outcome.SKIPPED:
            # An error has a case's own shapes in it, and a signature does not.
            self._why_skipped[_first_line(result.signature or result.error)] += 1
        if self._latest and (self._latest[0].case, self._latest[0].flow) != (
            result.case,
            result.flow,
        ):
            self._compare_latest()
        self._latest.append(result)
        if result.model:
            self._models.append(result)
        noteworthy = result.standing not in _QUIET
        if result.is_sample and result.result.failed:
            self._findings.add(result)
        elif noteworthy:
            self._attention.add(f"\n{describe(result)}\n")
        line = printable(_headline(result))
        if self._bar is None:
            self._print(f"[{self._outcomes.total()}/{self._planned}] {line}")
            return
        if noteworthy:
            self._bar.write(line, file=self._stream)
        self._bar.update(1 - self._bar.n % 1)

    def at_stage(self, at: AtStage | None) -> None:
        if self._bar is None:
            return
        if at and self._planned == 1:
            # The bar of a lone case counts its stages.
            self._bar.bar_format = "{percentage:3.0f}%|{bar:20}| {elapsed}{postfix}"
            self._bar.n = max(self._bar.n, list(Stage).index(at.stage) / len(Stage))
        self._bar.set_postfix_str(printable(str(at or "")))

    def close(self, unfinished: int) -> None:
        if self._bar is not None:
            self._bar.close()
        if self._summarize:
            for line in model_summary.lines(self._models):
                self._print(line)
        elif self._models:
            self._print("\n" + "\n".join(aligned(model_table.rows(self._models))))
        for line in self._explanation.lines():
            self._print(line)
        unexplained = [(count, r) for count, r in self._findings if not r.faults]
        if known := [(n, r) for n, r in unexplained if r.standing == GateStatus.AS_EXPECTED]:
            self._print("\nFindings that the baseline knows, and no fault explains:")
            for count, smallest in known:
                self._print(printable(f"{count:6}  {_headline(smallest)}: {smallest.signature}"))
        self._compare_latest()
        for line in disagreements.lines(self._disagreements):
            self._print(line)
        self._print("\n" + "\n".join(self._totals()))
        for count, smallest in self._findings:
            if smallest.standing not in _QUIET:
                self._print(f"\n{describe_finding(count, smallest)}")
        for text in self._attention.drained():
            self._print(text, end="")
        if reasons := self._reasons():
            self._print("\n" + "\n".join(reasons))
        tally = [f"{n} {s}" for s, n in self._standings.items() if s not in _QUIET]
        if unfinished:
            self._print(f"\n{cut_short(unfinished)}")
        elif tally:
            self._print(f"\nNot as expected: {', '.join(tally)}.")

    def _compare_latest(self) -> None:
        self._disagreements += disagreements.rows(self._latest)[1:]
        self._latest.clear()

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

    def _reasons(self) -> list[str]:
        """Why cases were only lowered, and why none passed, if so."""
        lines = _commonest("Only lowered, and not run:", self._why_lowered, _LOWERED_REASONS)
        if any(outcome.passed for outcome in self._outcomes):
            return lines
        if not self._outcomes:
            why = "the run ended too soon" if self._planned else "there was no case to run"
            return [f"Nothing ran: {why}."]
        counts = {
            "failed": sum(n for outcome, n in self._outcomes.items() if outcome.failed),
            "only lowered": self._why_lowered.total(),
            "skipped": self._why_skipped.total(),
        }
        return [
            f"No case passed: {', '.join(f'{n} {what}' for what, n in counts.items() if n)}.",
            *lines,
            *_commonest("Skipped:", self._why_skipped, _SKIP_REASONS),
        ]

    def _print(self, text: str, end: str = "\n") -> None:
        with files.naming(self._name):
            print(text, end=end, file=self._stream, flush=True)


def _first_line(text: str) -> str:
    return printable(text.strip().partition("\n")[0][:1000]) or "no reason was given"


def _commonest(title: str, reasons: Counter[str], most: int) -> list[str]:
    shown = reasons.most_common(most)
    if rest := reasons.total() - sum(count for _, count in shown):
        shown.append(("other reasons, which are in the results", rest))
    return [title, *(f"{count:6}  {reason}" for reason, count in shown)] if shown else []


_NO_DELEGATE = "passed with no delegate"
_REJECTERS = {Stage.REFERENCE: "eager", Stage.EXPORT: "export"}


def _remarks(result: Result) -> list[str]:
    remarks = [f"wider bound on {op} ({why})" for op, why in result.wider_bounds.items()]
    if result.result == Outcome.SUCCESS and result.has_no_delegate:
        remarks.append(_NO_DELEGATE)
    if result.result.failed and result.standing == GateStatus.AS_EXPECTED:
        remarks.append("failures that the baseline knows")
    if (
        result.result == Outcome.SKIPPED
        and result.stage in _REJECTERS
        and (result.stage, result.blame) != (Stage.EXPORT, Blame.CASE)
    ):
        remarks.append(f"rejected by {_REJECTERS[result.stage]}")
    if result.standing == GateStatus.PORTABLE:
        remarks.append("failures of the portable kernels, which do not count against this backend")
    if result.flaky:
        remarks.append("flaky failures, which passed when tried again")
    if result.company:
        remarks.append("failures that pass alone")
    if result.cached or result.cache_note:
        remarks.append(result.cache_note or "from the cache")
    if result.packed:
        remarks.append("passed in a program shared with other samples")
    if result.result.passed and result.warnings:
        remarks.append("passed with a warning")
    if result.weak:
        remarks.append("weak passes, in which a fault could have been missed")
    elif result.result.passed and result.segments:
        remarks.append("passed in segments too")
    if result.notable_executor:
        remarks.append(f"run on {result.executor}")
    if str(result.cpu):
        remarks.append(f"on {result.cpu}")
    return remarks
