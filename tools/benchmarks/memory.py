"""Shows whether the long-lived processes of a run grow between its 200th and 2,000th result.

Further arguments go to `etconform run`.
"""

import sys
import tempfile
from pathlib import Path

import psutil

from etconform.tools.benchmarks.measure import ETCONFORM, measure

_MARKS = (200, 2000)


def main() -> None:
    resident: dict[int, tuple[int, int]] = {}
    with tempfile.TemporaryDirectory() as name:
        results = Path(name, "results.jsonl")

        def watch(command: psutil.Process) -> None:
            count = results.read_bytes().count(b"\n") - 1 if results.exists() else 0
            for mark in _MARKS:
                if count >= mark and mark not in resident:
                    [host] = command.children()
                    resident[mark] = command.memory_info().rss, host.memory_info().rss

        run = [*ETCONFORM, "run", "operators", "patterns", "--flow=xnnpack", f"--results={results}"]
        whole = measure([*run, *sys.argv[1:]], Path(name), (0, 1), watch)
    for column, process in enumerate(("the command", "the flow's process")):
        early, late = (resident[mark][column] / 2**20 for mark in _MARKS)
        print(f"{process}: {early:.0f} MiB, then {late:.0f} MiB, ratio {late / early:.3f}")
    print(f"all processes: peak {whole.peak_bytes / 2**20:.0f} MiB, {whole.seconds:.0f} s")


if __name__ == "__main__":
    main()
