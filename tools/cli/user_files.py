"""A user's own files, as the commands that judge them see them."""

import argparse
import functools
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from etconform.harness.authoring import saved_program
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.authoring.saved_program import SavedProgram
from etconform.harness.case import Given, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.reporting.report import printable
from etconform.tools.driver import catalog, flow_states


def is_model(word: str) -> bool:
    return word.endswith((".py", saved_program.SUFFIX))


def take_models(args: argparse.Namespace) -> list[str]:
    """`--inputs` takes every word that follows it, so `--inputs a.npz model.pt2` needs mending."""
    taken: list[str] = []
    for paths in (vars(args).get("ptd", []), args.inputs):
        taken += filter(is_model, map(str, paths[1:]))
        paths[1:] = [path for path in paths[1:] if not is_model(str(path))]
    return taken


def named_case(path: Path, given: Given) -> NamedCase:
    if path.suffix == ".pte":
        raise lacks_its_model(path)
    flags = {".ptd": "--ptd", ".npz": "--inputs", ".npy": "--inputs"}
    if flag := flags.get(path.suffix):
        raise UsageError(f"{path} goes after {flag}. The model is a .py or .pt2 file")
    kind = SavedProgram if path.suffix == saved_program.SUFFIX else CaseFile
    case = kind(path, given.random_inputs).named_case()
    return replace(case, given=given, is_users=True, explores=True)


def lacks_its_model(program: Path) -> UsageError:
    name = shlex.quote(str(program))
    return UsageError(
        f"{program} is a program, and is judged against its model, a .py or .pt2 file:\n"
        f"  etconform check MODEL --pte {name}\n"
        f"With no model, this says what it holds and how fast it is:\n  etconform profile {name}"
    )


def readable(given: Given) -> list[Path]:
    """All the files that it names."""
    if given.ptd and not given.pte:
        raise UsageError("--ptd names the data files of a program: name that with --pte")
    paths = [*filter(None, [given.pte]), *given.ptd, *given.inputs]
    for path in paths:
        try:
            path.open("rb").close()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return paths


def say_whose_flows_are_unused(cases: Iterable[NamedCase]) -> None:
    """When a flow is named."""
    if names := [case.id for case in cases if catalog.brings_its_flow(case)]:
        unused = f"A flow is named, so the export() or flow() of {', '.join(names)} is not tested."
        print(printable(unused))


def advise(result: Result, settings: Settings) -> None:
    """Says what to do about a model that was only lowered."""
    if result.result == Outcome.LOWERED_ONLY and result.unexpected and not settings.lower_only:
        judge = _judge_of(result.flow, tuple(result.partitions), settings.plugins)
        elsewhere = f"`-l {judge}` can judge it here. " if judge else ""
        result.error += f"\n{elsewhere}To ask only that it lowers, add --lower_only."


@functools.cache
def _judge_of(flow: str, partitions: tuple[str, ...], plugins: tuple[Path, ...]) -> str | None:
    return flow_states.judge_of(flow, partitions, list(catalog.Flows(plugins).by_name.values()))
