"""Group a run's unexplained failures by cause, and write a bug report for each."""

import argparse
import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness import units
from etconform.harness.case import Given, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.reporting import files
from etconform.reporting.analysis import findings
from etconform.reporting.report import printable
from etconform.tools.cli import flags, parsing, user_files
from etconform.tools.driver import catalog, execution, nearby, stored
from etconform.tools.driver.suites import Suites


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results_file", type=Path, metavar="RESULTS", help="from --results")
    add("case_files", type=Path, nargs="*", metavar="FILE.py",
        help="the case files given to `check`, or the folders given to `run`")  # fmt: skip
    add("-o", "--output", type=Path, default=Path("triage"), metavar="DIR",
        help="an empty or a new folder (default: %(default)s)")  # fmt: skip
    add("--minutes", type=parsing.minutes, default=0.5,
        help="stop shrinking a cause's example after this long (default: %(default)g)")  # fmt: skip
    flags.add(parser, "plugins", "flow_options", "runtime")
    flags.add_isolation(parser)


def main(args: argparse.Namespace) -> int:
    run = stored.read(args.results_file)
    if not run.header:
        raise UsageError(f"{args.results_file} is a CSV. Give the file that --results wrote")
    if args.output.exists() and (not args.output.is_dir() or any(args.output.iterdir())):
        raise UsageError(f"cannot write into {args.output}: name an empty or a new folder with -o")
    print(findings.explanation(run.results) or "No case failed.")
    by_column = defaultdict(list)
    for result in run.results:
        by_column[result.column].append(result)
    of_run, registered = _settings(args, run.header), catalog.Flows(args.plugins)
    then = stored.options_of(run.header).get("flow_options", {})

    def flow_of(result: Result) -> Flow:
        flow = registered.named([result.flow], [])[0]
        files = dict(args.flow_options)
        return flow.ready(flow.options_again(then, files, not of_run.executor_command))

    # Whatever is missing is named before any work is done.
    columns = [
        (results, flow_of(results[0]), cases)
        for results in by_column.values()
        if (cases := _cases([r.case for r in results if r.unexplained], args, of_run.limits))
    ]
    for results, flow, cases in columns:
        settings = flags.for_cases(of_run.asking_for(results[0].cpu), cases.values())
        work = functools.partial(_work, results, cases, settings, 60 * args.minutes)
        with contextlib.closing(
            runner.supervise(work, catalog.executing(flow, settings), settings)
        ) as sent:
            found = next(sent)
            causes = units.counted(len(found), "cause")
            print(printable(f"\n{results[0].column}: {len(cases)} unexplained, with {causes}."))
            for cause, draft in zip(found, sent, strict=True):
                print(printable(f"{len(cause.failures):6}  {cause.title[:200]}"))
                print(printable(f"        {cause.evidence}"))
                print(printable(f"        {_write(draft, args.output)}"), flush=True)
    return execution.AS_EXPECTED


def _work(*arguments: Any) -> None:
    from etconform.harness.triage import job

    job.triage(*arguments)


def _settings(args: argparse.Namespace, header: Mapping[str, Any]) -> Settings:
    """Those of the run, so that its cases fail again."""
    if header.get("executor") == "command" and not args.executor_command:
        raise UsageError("these results came from a command: give it with --executor_command")
    then = stored.options_of(header)
    settings = flags.settings(args, **then)
    return replace(settings, flow_options={**then.get("flow_options", {}), **settings.flow_options})


def _cases(ids: Sequence[str], args: argparse.Namespace, limits: Limits) -> dict[str, NamedCase]:
    folders = [str(path.absolute()) for path in args.case_files if path.is_dir()]
    paths = [path for path in args.case_files if not path.is_dir()]
    known = {path.stem: user_files.named_case(path, Given()) for path in paths}
    suites = Suites(args.plugins, limits)
    for word in [*{case.partition("/")[0] for case in ids} & set(suites.names), *folders]:
        known |= {case.id: case for case in suites.named([word])[0].named_cases}
    known |= {case.id: case for case in nearby.named(ids, list(known.values()))}
    for case in ids:
        if case not in known:
            raise UsageError(f"no suite has the case {case!r}. Name its file after the results")
    return {case: known[case] for case in ids}


def _write(draft: Any, output: Path) -> Path:
    names = (f"{draft.name}_{n}" if n > 1 else draft.name for n in itertools.count(1))
    folder = next(output / name for name in names if not (output / name).exists())
    folder.mkdir(parents=True)
    files.write(folder / "report.md", draft.report)
    for name, source in draft.sources.items():
        source.save(folder / name.replace(draft.name, folder.name))
    return folder / "report.md"
