"""Each catalogue's reproducers, on the real runtime."""

import os
from pathlib import Path

import pytest

from etconform.harness import machine
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.faults import catalogue
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.tools.driver import catalog

# A delegate's runtime, for the flows that take one as `library`. Without it they only lower.
LIBRARY = "ETCONFORM_TEST_LIBRARY"
FLOWS = catalog.Flows().by_name
EVERY = [
    (folder.parent.name, path, fault)
    for folder in sorted(Path(__file__).absolute().parent.glob("*/faults"))
    if any(flow.backend == folder.parent.name for flow in FLOWS.values())
    for path, fault in catalogue.by_file(folder).items()
]


def place(backend, fault):
    first = next(name for name, flow in FLOWS.items() if flow.backend == backend)
    return fault.flow or first, (fault.processors or ["native"])[0]


@pytest.fixture(scope="module")
def results(request):
    """Those of one flow and processor are run together, when the first is asked for."""
    found, tests = {}, (test for test in request.session.items if hasattr(test, "callspec"))
    selected = [tuple(test.callspec.params.values()) for test in tests]

    def result(backend, fault):
        where = name, processor = place(backend, fault)
        if missing := FLOWS[name].missing():
            pytest.skip(missing.reason)
        takes_library = "library" in FLOWS[name].file_options
        if takes_library and not os.environ.get(LIBRARY):
            pytest.skip(f"set {LIBRARY} to a runtime for {name}")
        if where not in found:
            options = {"library": os.environ[LIBRARY]} if takes_library else {}
            cases = [CaseFile(path).named_case() for b, path, f in selected if place(b, f) == where]
            settings = Settings(jobs=machine.cores(), processor=(processor,))
            flow = catalog.executing(FLOWS[name].with_options(options), settings)
            found[where] = {r.case: r for r in runner.run(cases, flow, settings)}
        return found[where][fault.name]

    return result


def test_no_two_faults_share_a_name():
    names = [fault.name for _, _, fault in EVERY]
    assert len(set(names)) == len(names) > 0


@pytest.mark.parametrize(("backend", "path", "fault"), EVERY, ids=[f.name for *_, f in EVERY])
def test_the_reproducer_shows_its_fault(results, backend, path, fault):
    result, release = results(backend, fault), machine.version("executorch")
    if fault not in catalogue.faults([path.parent]):
        assert result.result.passed, f"it should be fixed in {release}: {result.error}"
        return
    if fault.varies and result.result.passed:
        pytest.skip("it depends on what memory held, and did not show this time")
    assert not result.result.passed, f"executorch {release} has fixed it: set fixed_in in {path}"
    assert fault.name in result.faults, f"{result.result.name} ({result.blame}): {result.error}"
