"""Say whether each flow runs here, only lowers, or is missing."""

import argparse

from etconform.reporting.report import aligned
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution, flow_states


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flow_selection(parser)


def main(args: argparse.Namespace) -> int:
    registered = catalog.Flows(args.plugins)
    flows = registered.named(args.flow, args.backend) or list(registered.by_name.values())
    states = flow_states.of(flows)
    rows = [(flow.name, flow.backend, *state) for flow, state in zip(flows, states, strict=True)]
    print(*aligned(rows), sep="\n")
    return execution.AS_EXPECTED
