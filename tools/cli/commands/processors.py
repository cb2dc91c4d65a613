"""List the processors that --processor takes, with the cure for one that is missing."""

import argparse

from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.processors import placing
from etconform.harness.processors.known import PROCESSORS, Processor
from etconform.reporting.report import aligned
from etconform.tools.driver import execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--install", action="store_true",
                        help="install their tools now, and not on first use")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    for processor in PROCESSORS.values() if args.install else ():
        if not placing.missing(processor):
            placing.launcher(processor)
    rows = [(p.name, p.platform, p.description, *_state(p)) for p in PROCESSORS.values()]
    print(*aligned(rows), sep="\n")
    return execution.AS_EXPECTED


def _state(processor: Processor) -> tuple[str, str]:
    try:
        if missing := placing.missing(processor):
            return "missing", f"{missing.reason}. {missing.cure}"
        if placing.is_installed(processor):
            return "runs", " ".join(placing.launcher(processor).features)
    except UsageError as error:
        return "missing", f"{error}. Build the runner again."
    return ("runs", "") if processor.name == NATIVE else ("installs on first use", "")
