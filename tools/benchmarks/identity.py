"""Checks that the shortcuts change nothing: each case lowers to the same bytes under `--stock`."""

import argparse
import dataclasses
from collections.abc import Sequence

from etconform.harness import machine
from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_CHECKED = {"xnnpack": Tier.FULL, "xnnpack_static_int8_per_channel": Tier.CORE}


def differences(named_cases: Sequence[NamedCase], flow: Flow, jobs: int) -> int:
    """A case that does not lower must fail in the same way."""
    lowering = dataclasses.replace(flow, executor=None)
    fast, stock = (
        {
            result.case: (result.pte_sha256, result.result.name, result.signature)
            for result in runner.run(named_cases, lowering, Settings(jobs=jobs, stock=stock))
        }
        for stock in (False, True)
    )
    differing = [case for case in stock if fast[case] != stock[case]]
    for case in differing:
        print(f"DIFFERS  {case}\n  stock: {stock[case]}\n  ours:  {fast[case]}")
    programs = sum(digest is not None for digest, *_ in stock.values())
    print(
        f"{flow.name}: {len(stock)} cases, {programs} programs, {len(differing)} differ", flush=True
    )
    return len(differing) if programs else len(stock)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take one case in this many")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    args = parser.parse_args()
    flows, named_cases = catalog.Flows().by_name, catalog.named_cases("operators")
    counts = [
        differences(
            [c for c in named_cases if c.tier <= tier][:: args.every], flows[name], args.jobs
        )
        for name, tier in _CHECKED.items()
    ]
    return execution.FINDING if any(counts) else execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
