"""The main of every `//suites/<suite>:<flow>`: `etconform run`, under Bazel's test protocol."""

import functools
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from absl import flags as absl_flags

from etconform.harness import options
from etconform.harness.settings import Settings
from etconform.tools.cli import app
from etconform.tools.cli.commands import run

_SUITE = absl_flags.DEFINE_string("suite", None, "The suite to run.", required=True)
_FLOW = absl_flags.DEFINE_string("flow", None, "The flow to run it on.", required=True)
_PLUGIN = absl_flags.DEFINE_multi_string("plugin", [], "A file that defines FLOWS.")
_BASELINES = absl_flags.DEFINE_string("baseline_dir", None, "Relative to the workspace.")
_TIMES = absl_flags.DEFINE_string("shard_times", None, "Results that balance the shards, if any.")
_REQUIRE_RUN = absl_flags.DEFINE_bool("require_run", False, "Fail if a case is only lowered.")


def protocol_arguments(environment: dict[str, str]) -> list[str]:
    """What Bazel asks for through the environment, as flags of `run`."""
    arguments = []
    if pattern := environment.get("TESTBRIDGE_TEST_ONLY"):
        arguments.append(f"--filter={pattern}")
    if total := environment.get("TEST_TOTAL_SHARDS"):
        arguments.append(f"--shard={int(environment['TEST_SHARD_INDEX']) + 1}/{total}")
    if xml := environment.get("XML_OUTPUT_FILE"):
        arguments.append(f"--junit={os.path.abspath(xml)}")
    if outputs := environment.get("TEST_UNDECLARED_OUTPUTS_DIR"):
        arguments.append(f"--report={os.path.abspath(outputs)}/backend_test_report.csv")
        arguments.append(f"--results={os.path.abspath(outputs)}/results.jsonl")
    return arguments


def as_a_test(work: Callable[[], int]) -> int:
    """Bazel fails a test that leaves its marker behind, as when a plugin calls `os._exit(0)`."""
    if scratch := os.environ.get("TEST_TMPDIR"):
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
    if marker := os.environ.get("TEST_PREMATURE_EXIT_FILE"):
        Path(marker).touch()
    status = work()
    if marker:
        Path(marker).unlink()
    return status


def _in_our_workspace() -> bool:
    return os.environ.get("TEST_TARGET", "//suites/").startswith("//suites/")


def _as_bazel_test(
    settings: Settings, suites: Sequence[str], flow: Sequence[str], pattern: str
) -> str:
    target = os.environ.get("TEST_TARGET", f"//suites/{suites[0]}:{flow[-1]}")
    # As it was given, since `settings` has it inside this test's runfiles.
    folder = [f"--baseline_dir={_BASELINES.value}"] if _BASELINES.value else []
    flags = options.as_flags(replace(settings, plugins=(), baseline_dir=None))
    passed = [f"--test_arg={flag}" for flag in ("--tier=full", *folder, *flags)]
    bazel = "tools/bazel" if _in_our_workspace() else "bazel"
    return shlex.join([bazel, "test", target, f"--test_filter={pattern}", *passed])


def main() -> None:
    try:
        _, *rest = absl_flags.FLAGS(sys.argv, known_only=True)
    except absl_flags.Error as error:
        app.parser().error(str(error))
    if status_file := os.environ.get("TEST_SHARD_STATUS_FILE"):
        Path(status_file).touch()
    of_target = [
        f"--flow={_FLOW.value}",
        *(f"--plugin={os.path.abspath(p)}" for p in _PLUGIN.value),
    ]
    # Under `bazel test` the runfiles stand in for the workspace.
    workspace, suite = os.environ.get("BUILD_WORKSPACE_DIRECTORY", os.getcwd()), _SUITE.value
    suite = os.path.join(workspace, suite) if "/" in suite else suite
    if _TIMES.value and os.environ.get("TEST_TOTAL_SHARDS"):
        of_target.append(f"--times={os.path.abspath(_TIMES.value)}")
    if _BASELINES.value:
        of_target.append(f"--baseline_dir={os.path.join(workspace, _BASELINES.value)}")
    if _REQUIRE_RUN.value:
        of_target.append("--require_run")
    args = app.parser().parse_args(
        ["run", suite, *of_target, *protocol_arguments(dict(os.environ)), *rest]
    )
    program = "tools/bazel run //tools:etconform --" if _in_our_workspace() else "etconform"
    # A part of a target may rightly hold only known failures, or nothing.
    is_part = bool(args.filter or args.shard)
    work = functools.partial(run.main, args, _as_bazel_test, program, may_lack_a_pass=is_part)
    app.exit_with(lambda: as_a_test(work))


if __name__ == "__main__":
    main()
