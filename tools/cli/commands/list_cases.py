"""Print one case id a line."""

import argparse

from etconform.harness.tier import Tier
from etconform.tools.cli import flags
from etconform.tools.cli.commands.run import DEFAULT_SUITE
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)


def main(args: argparse.Namespace) -> int:
    suites = dict.fromkeys(args.suites or [DEFAULT_SUITE])
    limits = flags.limits(args)
    listings = [listing for suite in suites for listing in catalog.listings(suite, limits)]
    chosen = flags.selected(listings, args, Tier.FULL)
    if not chosen:
        raise flags.nothing_selected(listings, args.filter)
    print("\n".join(listing.id for listing in chosen))
    return execution.AS_EXPECTED
