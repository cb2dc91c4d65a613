"""Times the HTML report in Firefox, with a results file's results repeated up to 100,000."""

import argparse
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.reporting.formats import html_report
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run
from etconform.tools.benchmarks.browser import firefox
from etconform.tools.cli import app
from etconform.tools.driver import execution, stored

# Each view is drawn and laid out, and then searched. It gives the slowest, in milliseconds.
_SLOWEST_STEP = """
const search = document.getElementById("search");
const timed = (step) => {
  const started = performance.now();
  step();
  document.body.getBoundingClientRect();
  return performance.now() - started;
};
const type = (text) => () => {
  search.value = text;
  search.dispatchEvent(new Event("input", { bubbles: true }));
};
const show = (tab) => () => {
  history.replaceState(null, "", tab.hash);
  dispatchEvent(new Event("hashchange"));
};
const tabs = [...document.querySelectorAll("nav a")];
const steps = tabs.flatMap((tab) => [show(tab), type("e"), type("")]);
return Math.max(...steps.map(timed));
"""


def _repeated(run: Run, count: int) -> Run:
    copies = (replace(r, flow=f"{r.flow}_{n}") for n in itertools.count() for r in run.results)
    return replace(run, results=list(itertools.islice(copies, count)))


def _measure(run: Run, page: Path, driver: Any) -> list[float]:
    started = time.perf_counter()
    page.write_text(html_report.render(merging.merge([run])), encoding="utf-8")
    written = time.perf_counter()
    driver.get(page.as_uri())
    opened = time.perf_counter()
    slowest = driver.execute_script(_SLOWEST_STEP) / 1000
    return [page.stat().st_size / 1e6, written - started, opened - written, slowest]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    run = stored.read(parser.parse_args().results)
    with tempfile.TemporaryDirectory() as folder, firefox() as driver:
        few, many = (
            _measure(_repeated(run, count), Path(folder, f"{count}.html"), driver)
            for count in (1_000, 100_000)
        )
    print("with 1,000 and with 100,000 results:")
    for name, *pair in zip(("MB", "s to write", "s to open", "s a step"), few, many, strict=True):
        print(f"  {name}: {pair[0]:.2f} and {pair[1]:.2f}, a ratio of {pair[1] / pair[0]:.0f}")
    return execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
