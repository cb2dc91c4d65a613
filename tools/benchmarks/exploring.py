"""Gives whole models to `check` with one example each, and times it with and without exploring."""

import argparse
import re
import tempfile
from pathlib import Path

from etconform.harness.errors import UsageError
from etconform.harness.result import Result
from etconform.tools.benchmarks.measure import ETCONFORM, measure
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution, stored

_FILE = """
import functools

from etconform.tools.driver import catalog


@functools.cache
def _case():
    return next(c for c in catalog.named_cases({suite!r}) if c.id == {case!r}).build()


def model(): return _case().model
def inputs(): return _case().inputs
def dynamic_shapes(): return _case().dynamic_shapes
"""


def _checked(suite: str, case: str, flow: str, explore: str) -> tuple[Result, float]:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "model.py").write_text(_FILE.format(suite=suite, case=case))
        words = ["check", "model.py", "-l", flow, f"--explore={explore}", "--results=r.jsonl"]
        seconds = measure([*ETCONFORM, *words, "--timeout=1800"], Path(name), (0, 1)).seconds
        [result] = stored.read(Path(name, "r.jsonl")).results
    return result, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["models", "pretrained"])
    parser.add_argument("--flow", default="xnnpack")
    parser.add_argument("--filter", default="", help="a regex for the cases' ids")
    args = parser.parse_args()
    totals, alarms = [0.0, 0.0], 0
    for suite in args.suites:
        for case in (c.id for c in catalog.named_cases(suite) if re.search(args.filter, c.id)):
            (plain, before), (explored, after) = (
                _checked(suite, case, args.flow, explore) for explore in ("off", "auto")
            )
            print(
                f"{case:50} {before:5.1f} s  x{after / before:.2f}  {explored.explored}", flush=True
            )
            if plain.result.passed and explored.result.passed:
                totals = [totals[0] + before, totals[1] + after]
            else:
                alarms += plain.result.passed
                error = explored.error.partition("\n")[0]
                print(f"  {plain.result.name}, and explored {explored.result.name}: {error}")
    if not totals[0]:
        raise UsageError("no model passed, so nothing was timed")
    print(f"Exploring takes {totals[1] / totals[0]:.2f} times as long. New failures: {alarms}.")
    return execution.FINDING if alarms else execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
