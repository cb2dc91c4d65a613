"""Times etconform against ExecuTorch's own suite, on that suite's cases, with as many workers."""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from etconform.harness import machine
from etconform.harness.baselines import baseline
from etconform.tools.benchmarks import peer_cases
from etconform.tools.benchmarks.measure import ETCONFORM, Measurement, measure
from etconform.tools.driver import catalog

_IMPORTS = "import os, torch, executorch.exir, executorch.runtime; os._exit(0)"
_STARTS = 5
_STOCK_EVERY = 20


def against_peer(flow: str, every: int, jobs: int, folder: Path) -> float:
    """Gives the peer's cases a second."""
    measure([sys.executable, "-m", peer_cases.__name__, flow, str(every), str(folder)], folder)
    tests = (folder / "tests.txt").read_text().splitlines()
    cases = sorted(path.name for path in folder.glob("case*.py"))
    sample = f"{len(tests)} tests, {len(cases)} cases"
    print(f"{flow}: one in {every} of the peer's operator tests: {sample}")
    pytest = [sys.executable, "-m", "pytest", *peer_cases.pytest_arguments(flow), f"-n={jobs}"]
    peer = measure([*pytest, *tests], folder, statuses=(0, 1))
    flags = [f"--flow={flow}", f"--jobs={jobs}", "--random_inputs=1", "--explore=off"]
    check = [*ETCONFORM, "check", *cases, *flags]
    ours = measure([*check, "--results=results.jsonl"], folder, statuses=(0, 1))
    results = _results(folder / "results.jsonl")
    _report("peer", peer, re.findall(r"^(\d+ \w+.*) in \d", peer.output, re.MULTILINE)[-1])
    _report("etconform", ours, _outcomes(results))
    stages: Counter[str] = Counter()
    for result in results:
        stages.update(result["times"])
    print(
        "  ms a case:", ", ".join(f"{s} {t / len(results) * 1000:.0f}" for s, t in stages.items())
    )
    print(f"  ratio of wall times, start-up included: {peer.seconds / ours.seconds:.2f}")
    stored = [*check, "--cache=store", "--results=stored.jsonl"]
    measure([*stored, "--artifact_dir=bundle"], folder, statuses=(0, 1))
    repeat = measure(stored, folder, statuses=(0, 1))
    repeated = _results(folder / "stored.jsonl")
    _report("repeat", repeat, f"{_outcomes(repeated)}, {sum(r['cached'] for r in repeated)} stored")
    print(f"  ratio to the peer: {peer.seconds / repeat.seconds:.1f}")
    _check_alike(results, repeated, "the store")
    stock = [*ETCONFORM, "check", *cases[::_STOCK_EVERY], *flags, "--stock"]
    measure([*stock, "--results=stock.jsonl"], folder, statuses=(0, 1))
    _check_alike(results, _results(folder / "stock.jsonl"), "--stock")
    replay = [*ETCONFORM, "replay", "bundle", f"--jobs={jobs}"]
    replayed = measure(replay, folder, statuses=(0, 1))
    _report("replay", replayed, re.findall(r"^\d+ passed.*", replayed.output, re.MULTILINE)[-1])
    print(f"  ratio to the peer: {peer.seconds / replayed.seconds:.1f}")
    return len(cases) / peer.seconds


def packed(flow: str, every: int, jobs: int, peer_rate: float, folder: Path) -> None:
    """Times the generated samples that the flow's baseline expects to pass."""
    baselines = catalog.Flows().by_name[flow].baselines
    if not baselines or not (path := baselines / f"generated.{flow}.txt").exists():
        return
    listed = baseline.read(path).entries
    names = sorted({case.base_name for case in catalog.named_cases("generated")})[::every]
    failing = [
        case
        for case, entries in listed.items()
        if case.partition("[")[0] in names and not all(e.finding.outcome.passed for e in entries)
    ]
    wanted, unwanted = ("|".join(map(re.escape, ids)) for ids in (names, ["none", *failing]))
    run = [*ETCONFORM, "run", "generated", f"--flow={flow}", f"--jobs={jobs}"]
    ours = measure([*run, f"--filter=^(?!{unwanted})({wanted})\\["], folder, statuses=(0, 1))
    passed = int(re.findall(r"^(\d+) passed", ours.output, re.MULTILINE)[-1])
    rate = passed / ours.seconds
    print(f"packed: the passing samples of one in {every} of the generated operators")
    _report("etconform", ours, f"{passed} passed, {rate:.1f} a second")
    print(f"  ratio to the peer's {peer_rate:.2f} cases a second: {rate / peer_rate:.1f}")


def start_up(flow: str, folder: Path) -> None:
    one_case = [*ETCONFORM, "run", f"--flow={flow}", "--filter=^operators/add$"]
    runs = [
        (
            measure([sys.executable, "-c", _IMPORTS], folder).seconds,
            measure(one_case, folder, (0, 1)).seconds,
        )
        for _ in range(_STARTS)
    ]
    imports, command = map(min, zip(*runs, strict=True))
    print(f"start-up, best of {_STARTS}: imports {imports:.1f} s, one case {command:.1f} s")
    print(f"  ratio: {command / imports:.2f}")


def _results(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, path.read_text().splitlines()[1:]))


def _outcomes(results: list[dict[str, Any]]) -> str:
    counts = Counter(result["result"] for result in results)
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def _check_alike(cold: list[dict[str, Any]], others: list[dict[str, Any]], name: str) -> None:
    first = {result["case"]: (result["pte_sha256"], result["result"]) for result in cold}
    if differing := [
        r["case"] for r in others if first[r["case"]] != (r["pte_sha256"], r["result"])
    ]:
        sys.exit(f"With {name}, these have another program or outcome: {' '.join(differing)}")
    print(f"  with {name}, all {len(others)} have the same program and outcome")


def _report(name: str, run: Measurement, outcomes: str) -> None:
    peak = f", peak {run.peak_bytes / 2**20:5.0f} MiB" if run.peak_bytes else ""
    print(f"  {name:10}{run.seconds:7.1f} s{peak}: {outcomes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flow", default="xnnpack")
    parser.add_argument("--every", type=int, default=2, help="take one test in this many")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    args = parser.parse_args()
    print(f"{machine.processor()}, {args.jobs} workers, executorch {machine.version('executorch')}")
    with tempfile.TemporaryDirectory() as folder:
        peer_rate = against_peer(args.flow, args.every, args.jobs, Path(folder))
        packed(args.flow, args.every, args.jobs, peer_rate, Path(folder))
        start_up(args.flow, Path(folder))


if __name__ == "__main__":
    main()
