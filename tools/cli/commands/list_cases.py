"""Print one case id a line."""

import argparse

from etconform.harness.tier import Tier
from etconform.tools.cli import flags
from etconform.tools.cli.commands.run import DEFAULT_SUITE
from etconform.tools.driver import execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)
    flags.add(parser, "plugins")


def main(args: argparse.Namespace) -> int:
    suites = flags.suites(flags.settings(args)).named(args.suites or [DEFAULT_SUITE])
    named_cases = [named_case for suite in suites for named_case in suite.named_cases]
    chosen = flags.selected(named_cases, args, Tier.FULL)
    if not chosen:
        raise flags.nothing_selected(named_cases, args.filter)
    print("\n".join(named_case.id for named_case in chosen))
    return execution.AS_EXPECTED
