"""Writes the support site, from every shipped baseline and catalogue."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.executor import PYTHON_RUNTIME
from etconform.harness.faults import catalogue
from etconform.harness.faults.fault import Fault
from etconform.harness.flow import Flow
from etconform.harness.processors.known import AARCH64, PROCESSORS
from etconform.harness.result import Outcome, Result
from etconform.reporting import files
from etconform.reporting.formats import site
from etconform.reporting.results import merging
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution, recorded

_RUNTIMES = {PYTHON_RUNTIME: "ExecuTorch's Python runtime", "cpp": "ExecuTorch's C++ runtime"}
_NOTHING = "nothing: its programs were only lowered"


def write(folder: Path, flows: Iterable[Flow], pattern: str = "*.txt") -> int:
    """Of the baselines of these flows' backends. It gives the number of pages."""
    if folder.is_dir() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and a page that is left over could mislead")
    flows = list(flows)
    first = {flow.backend: flow for flow in reversed(flows)}
    paths = {path for flow in flows if flow.baselines for path in flow.baselines.glob(pattern)}
    runs = [recorded.read(path) for path in sorted(paths)]
    for run in runs:
        # The fuzzer's seed would give its flow a second column.
        del run.header["seed"]
    merged = merging.merge(runs)
    entries = [
        _catalogued(path, fault, flow)
        for backend, flow in sorted(first.items())
        for faults in flow.faults
        if faults.parent.name == backend
        for path, fault in catalogue.by_file(faults).items()
    ]
    emulators = {flow.name: flow.emulator for flow in flows}
    runners = {name: _runner(results, emulators) for name, results in merged.by_flow().items()}
    pages = dict(site.render(merged, entries, runners))
    for path, text in pages.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        files.write(folder / path, text)
    return len(pages)


def _catalogued(path: Path, fault: Fault, first: Flow) -> site.Catalogued:
    facts = fault.name, fault.summary, fault.advice, fault.releases, fault.fixed_in
    place = fault.processors, first.backend, fault.flow or first.name
    return site.Catalogued(*facts, *place, path.read_text(encoding="utf-8"))


def _runner(results: Sequence[Result], emulators: Mapping[str, str]) -> str:
    ran = next((r for r in results if r.result == Outcome.SUCCESS), None)
    if not ran and any(result.result == Outcome.LOWERED_ONLY for result in results):
        return _NOTHING
    first = ran or results[0]
    if (runtime := _RUNTIMES.get(first.executor or "")) is None:
        return f"an emulator: {first.executor}" if first.executor else _NOTHING
    if emulator := emulators.get(first.flow):
        return f"an emulator: {emulator}"
    processor = PROCESSORS.get(first.processor)
    if processor and processor.name != NATIVE and processor.platform == AARCH64:
        return f"an emulator: {runtime} on qemu's {processor.model}"
    return runtime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or an empty one")
    folder = parser.parse_args().folder
    count = write(folder, catalog.Flows().by_name.values())
    print(f"Wrote {count} pages. Open {folder / 'index.html'}")
    return execution.AS_EXPECTED


if __name__ == "__main__":
    app.exit_with(main)
