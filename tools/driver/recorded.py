"""Reads a baseline as the results that it records, so that it can be browsed with no run."""

import contextlib
import functools
import json
import re
import warnings
from pathlib import Path

from etconform.harness import options
from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import CLEAN, Baseline, Entry, Environment
from etconform.harness.case import NamedCase, as_written
from etconform.harness.errors import BadCase, UsageError
from etconform.harness.faults import catalogue
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run
from etconform.tools.driver import catalog, rerun

_START = re.compile(r"(?m)^\s*format: \d")


def is_baseline(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                start = stream.read(4096)
            return bool(_START.search(start.decode(json.detect_encoding(start), "replace")))
    return False


def read(path: Path) -> Run:
    file, name = baseline.read(path), path.stem.partition("@")[0]
    suite, _, flow = name.partition(".")
    entries = dict(file.entries)
    if "@" in path.stem:
        if not (beneath := path.with_name(f"{name}.txt")).exists():
            raise UsageError(f"{path} is an overlay with no {beneath.name} beside it")
        entries = {**baseline.read(beneath).entries, **entries}
    note = f"{path} is a baseline: this is what it records, and nothing was run."
    if cases := _recorded_cases(file, suite, flow):
        entries = {case: entries.get(case, CLEAN) for case in [*cases, *file.entries]}
    else:
        note += " Its suite is not known here, so the cases that simply pass are left out."
    environment, settings = file.environment, _settings(file.environment)
    results = [_worst(case, flow or name, allowed, file) for case, allowed in entries.items()]
    notes = _notes(flow) if any(result.faults for result in results) else {}
    for result in results:
        result.fault_notes = {name: notes[name] for name in result.faults if name in notes}
    for result in results if cases else ():
        if "dtype" not in result.params and (dtype := _dtype(suite, result.case)):
            result.forms = {"inputs": [f"recorded {dtype}"]}
        # A baseline does not name the company that a failure needs.
        if settings and not (result.result.passed or result.company):
            pattern = rerun.exactly(result.case)
            result.rerun = rerun.of_suites(settings, [suite], ["-l", flow], pattern)
    header = {
        "versions": {"executorch": environment.executorch},
        "platform": environment.platform,
        "seed": environment.seed,
        "flow_options": dict(re.findall(r"(\S+?)=(\S*)", environment.options)),
    }
    return Run(str(path), header, results, note=note)


def _recorded_cases(file: Baseline, suite: str, flow_name: str) -> list[str]:
    """A baseline leaves out those that pass, so they are known only from the suite."""
    if suite not in catalog.suite_names():
        return []
    flow = catalog.Flows().by_name.get(flow_name)
    cases = (case for case in _cases(suite).values() if not flow or flow.tries(case.id))
    return [case.id for case in cases if file.records(case.id, case.tier)]


@functools.cache
def _notes(flow_name: str) -> dict[str, str]:
    flow = catalog.Flows().by_name.get(flow_name)
    return {fault.name: fault.note for fault in catalogue.faults(flow.faults if flow else ())}


@functools.cache
def _cases(suite: str) -> dict[str, NamedCase]:
    return {case.id: case for case in catalog.named_cases(suite)}


@functools.cache
def _dtype(suite: str, case_id: str) -> str:
    """That of its inputs, which neither its id nor a baseline gives. No whole model is built."""
    from etconform.harness.authoring import forms, variations

    written, form = as_written(case_id)
    case = _cases(suite).get(written)
    case = forms.in_form(case, form) if case and form else case
    if not case or case.whole_model:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            specs = variations.specs(case.build())
    except BadCase:
        # An old baseline may hold a form that its case no longer has.
        return ""
    floats = [spec for spec in specs if spec.dtype.is_floating_point]
    return next((str(spec.dtype).removeprefix("torch.") for spec in floats or specs), "")


def _settings(environment: Environment) -> Settings | None:
    """None if its options cannot be read back: a baseline does not say whose a KEY=VALUE is."""
    switches = dict.fromkeys(re.findall(r"(\w+)=true", environment.options), True)
    given = {**switches, "seed": environment.seed, "processor": environment.processor}
    try:
        settings = options.read(Settings, given)
    except UsageError:
        return None
    return settings if options.as_overlay(settings) == environment.options else None


def _worst(case: str, flow: str, allowed: tuple[Entry, ...], file: Baseline) -> Result:
    result = max((_result(case, flow, entry, file) for entry in allowed), key=merging.badness)
    result.faults = baseline.faults_of(allowed)
    return result


def _result(case: str, flow: str, entry: Entry, file: Baseline) -> Result:
    finding, undelegated = entry.finding, dict(entry.undelegated)
    sets = dict(name.partition(":")[::2] for name in sorted(entry.sets | entry.optional_sets))
    sets = {
        name: o if o in Outcome.__members__ else finding.outcome.name for name, o in sets.items()
    }
    if sets and finding.stage == Stage.COMPARE:
        # A comparison sees every set, so one that is not listed passed.
        sets = {"normal": Outcome.SUCCESS.name} | sets
    return Result(
        case,
        flow,
        dict(re.findall(r"([^=,]+)=([^,]*)", case.partition("[")[2][:-1])),
        finding.outcome,
        Stage(finding.stage or Stage.COMPARE),
        Blame(finding.blame) if finding.blame in set(Blame) else None,
        signature=finding.signature,
        error=" ".join(filter(None, (finding.signature, entry.figure))),
        input_sets=sets,
        undelegated_ops=undelegated,
        partitions=[] if finding.outcome == Outcome.SUCCESS_UNDELEGATED else [flow],
        failing_snrs={n: snr for n, snr in entry.gated_snrs.items() if n in sets},
        company=["other cases"] if entry.company else [],
        processor=file.environment.processor,
        executor=None if file.environment.executor == "none" else file.environment.executor,
    )
