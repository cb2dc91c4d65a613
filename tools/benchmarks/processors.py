"""Measures the CPU time that another processor, --threads or --memory_check adds to a case."""

import argparse
import resource
from dataclasses import replace

from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_VARIANTS = {
    "native alone": Settings(),
    "and cortex-a76": Settings(processor=("native", "cortex-a76")),
    "and arm-max": Settings(processor=("native", "arm-max")),
    "and x86-sse4": Settings(processor=("native", "x86-sse4")),
    "--threads 4": Settings(threads=(4,)),
    "--memory_check": Settings(memory_check=True),
}


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=20, help="take one case in this many")
    named_cases = catalog.named_cases("operators")[:: parser.parse_args().every]
    flow, seconds = catalog.Flows().by_name["xnnpack"], list[float]()
    for name, options in _VARIANTS.items():
        # A processor's own failures would add the lowerings of blame, which a pass never has.
        settings = replace(options, blame=False)
        ready = catalog.executing(flow, settings)
        before = _seconds_of_children()
        results = list(runner.run(named_cases, ready, settings))
        seconds.append((_seconds_of_children() - before) / len(named_cases))
        added = f"{seconds[-1] - seconds[0]:+.3f} s, {seconds[-1] / seconds[0]:.2f} times"
        print(
            f"{name:16}{len(results):5} results  {seconds[-1]:.3f} s a case ({added})", flush=True
        )
    return execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
