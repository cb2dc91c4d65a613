"""Checks that the shortcuts change nothing: each case lowers to the same bytes under `--stock`."""

import argparse
import dataclasses
import re
from collections.abc import Sequence

from etconform.harness import machine
from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_CHECKED = [
    ("operators", "xnnpack", Tier.FULL),
    ("operators", "xnnpack_static_int8_per_channel", Tier.CORE),
    ("transformers", "xnnpack_8da4w", Tier.FULL),
]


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
    return len(differing) if programs else max(len(stock), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take one case in this many")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    parser.add_argument("--filter", default="", help="only the cases whose id it finds")
    args = parser.parse_args()
    flows, counts = catalog.Flows().by_name, []
    for suite, name, tier in _CHECKED:
        named_cases = [c for c in catalog.named_cases(suite) if re.search(args.filter, c.id)]
        chosen = [c for c in named_cases if c.tier <= tier][:: args.every]
        counts.append(differences(chosen, flows[name], args.jobs))
    return execution.FINDING if any(counts) else execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
