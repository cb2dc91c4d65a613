"""Checks that packing changes nothing: each sample has the same result alone."""

import argparse

from etconform.harness import machine
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution


def _essence(result: Result) -> tuple[object, ...]:
    return result.result.name, result.input_sets, result.delegated_ops, result.undelegated_ops


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="generated")
    parser.add_argument("--flow", default="xnnpack")
    parser.add_argument("--every", type=int, default=7, help="take one sample in this many")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    args = parser.parse_args()
    [flow] = catalog.Flows().named([args.flow], [])
    named_cases = catalog.named_cases(args.suite)[:: args.every]
    settings = Settings(jobs=args.jobs, blame=False)
    packed = {r.case: r for r in runner.run(named_cases, flow.ready({}), settings) if r.packed}
    again = [named_case for named_case in named_cases if named_case.id in packed]
    differing = 0
    for alone in runner.run(again, flow, Settings(jobs=args.jobs, blame=False, pack=1)):
        if _essence(alone) != _essence(packed[alone.case]):
            differing += 1
            print(f"DIFFERS  {alone.case}\n  alone:  {_essence(alone)}")
            print(f"  packed: {_essence(packed[alone.case])}")
    print(f"{flow.name}: {len(named_cases)} samples, {len(packed)} packed, {differing} differ")
    return execution.FINDING if differing or not packed else execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
