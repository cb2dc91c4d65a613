"""For one cause: a catalogue's entry to finish, and a bug report to post."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from etconform.harness import machine
from etconform.harness.graph import names
from etconform.harness.reducer.case_source import CaseSource
from etconform.harness.result import Blame, Outcome, Result
from etconform.harness.triage.causes import Cause

_MOST_CASES, _ERROR_LINES = 20, 12
_NEEDS = {
    "nan": "NON_FINITE",
    "inf": "NON_FINITE",
    "huge": "HUGE",
    "large": "HUGE",
    "zeros": "ZERO",
}


@dataclass(frozen=True)
class Draft:
    """`sources` are by file name. `name` may have to be made unique."""

    name: str
    report: str
    sources: dict[str, CaseSource] = field(default_factory=dict)


def of(
    cause: Cause, smallest: Result, steps: Sequence[str], case: CaseSource, script: CaseSource
) -> Draft:
    data = " It reads `repro.pt`, so attach that too." if script.data else ""
    how = f"Save this as `repro.py`, and run it.{data}\n\n{_fenced(script.code, 'python')}"
    entry = CaseSource(_entry(cause, smallest, names.computing(steps), case.code), case.data)
    name = _name(cause)
    return Draft(name, _report(cause, smallest, how), {"repro.py": script, f"{name}.py": entry})


def without_script(cause: Cause, reason: str) -> Draft:
    example = cause.example
    how = f"No script could be written:\n\n{_fenced(reason)}\n\n{_fenced(example.rerun, 'sh')}"
    return Draft(_name(cause), _report(cause, example, how))


def _name(cause: Cause) -> str:
    trait = [cause.trait.parameter, cause.trait.value] if cause.trait else []
    words = " ".join([*cause.operators, *trait]) or cause.example.base_name.rpartition("/")[2]
    failing = cause.example.result
    how = "wrong" if failing == Outcome.OUTPUT_MISMATCH_FAIL else failing.name.removesuffix("_FAIL")
    return "_".join(re.findall(r"[a-z0-9]+", f"{how} {words}".lower())[:8])


def _report(cause: Cause, shown: Result, how: str) -> str:
    example, cases = cause.example, sorted(failure.case for failure in cause.failures)
    versions = [f"{name} {machine.version(name)}" for name in ("executorch", "torch", "torchao")]
    error = re.sub(r"/[^\s\"]*/site-packages/", "", shown.error).splitlines()[:_ERROR_LINES]
    rest = [f"... and {len(cases) - _MOST_CASES} more"] if len(cases) > _MOST_CASES else []
    parts = [
        f"# {_code(f'{example.column}: {cause.title}')}",
        f"{example.result.detail} in the {example.stage} stage, where PyTorch has no fault.",
        _fenced("\n".join(error)),
        "## To reproduce",
        how,
        "## How far it goes",
        _fenced("\n".join([cause.evidence, "", *cases[:_MOST_CASES], *rest])),
        "## Versions",
        ", ".join([*versions, example.platform or machine.platform_name(), machine.processor()]),
    ]
    return "\n\n".join(parts) + "\n"


def _entry(cause: Cause, smallest: Result, steps: Sequence[str], code: str) -> str:
    operators = cause.operators or steps
    condition = f"op.is_a({', '.join(map(json.dumps, operators))})"
    of_operator = f"{condition} and " if cause.operators else ""
    match cause.trait and (cause.trait.parameter, cause.trait.value):
        case ("dtype", dtype) if dtype.isidentifier():
            condition = f"{of_operator}op.input.dtype == torch.{dtype}"
        case ("layout", "channels_last"):
            condition = f"{of_operator}op.input.channels_last"
    is_backends = smallest.blame == Blame.BACKEND
    delegate = next(iter(cause.example.partitions), "name the backend") if is_backends else None
    needs = {_NEEDS.get(name) for failure in cause.failures for name in failure.failing_sets}
    fields = [
        repr(delegate),
        f"releases={[machine.version('executorch')]!r}",
        "# Narrow this to the cause: the guard keeps out every node for which it holds.",
        f"condition=lambda op: {condition}",
        f"error={'^' + re.escape(smallest.kind_of_failure[2])!r}",
        *[f"needs=Needs.{need}" for need in needs if need and len(needs) == 1],
    ]
    if smallest.kind_of_failure[2] == "wrong values":
        advice = "# Say how wrong its cause can make a result, as in OffBy(absolute=1e-3), if less."
        fields += [advice, "off_by=ANY_VALUE"]
    body = "".join(f"    {line}{'' if line.startswith('#') else ','}\n" for line in fields)
    imports = "from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs, OffBy"
    return f"{cause.title + '.'!r}\n\n{imports}\n{code}\n\nFAULT = Fault(\n{body})\n"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _code(text: str) -> str:
    return f"`{' '.join(text.replace('`', ' ').split())[:160]}`"
