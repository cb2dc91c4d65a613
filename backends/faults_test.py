"""Each catalogue's reproducers, on the real runtime: as they are, and with a second fault."""

import os
from pathlib import Path

import pytest

from etconform.backends import second_faults
from etconform.harness import machine
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.diagnose import known_faults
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


WRONG = [entry for entry in EVERY if entry[2].gives_wrong_values]
# Each with the node in which a second fault is planted, if any.
REPRODUCED = [(*entry, None) for entry in EVERY]
PLANTED = [(*entry, second_faults.ANOTHER) for entry in WRONG]
PLANTED += [(*entry, second_faults.SAME) for entry in WRONG if entry[2].is_bounded]


def each_of(entries):
    ids = [name_of(fault, node) for *_, fault, node in entries]
    return pytest.mark.parametrize(("backend", "path", "fault", "node"), entries, ids=ids)


def name_of(fault, node):
    return f"{fault.name}_{node}" if node else fault.name


def place(backend, path, fault, node):
    first = next(name for name, flow in FLOWS.items() if flow.backend == backend)
    # A planted fault shows anywhere, and there the run costs least.
    is_here = not fault.processors or (node and "native" in fault.processors)
    return fault.flow or first, "native" if is_here else fault.processors[0]


def case_of(backend, path, fault, node):
    case = CaseFile(path).named_case()
    return second_faults.case(case, name_of(fault, node), node) if node else case


@pytest.fixture(scope="module")
def results(request):
    """Those of one flow and processor are run together, when the first is asked for."""
    found, tests = {}, (test for test in request.session.items if hasattr(test, "callspec"))
    selected = [tuple(test.callspec.params.values()) for test in tests]

    def result(*entry):
        where = name, processor = place(*entry)
        if missing := FLOWS[name].missing():
            pytest.skip(missing.reason)
        takes_library = "library" in FLOWS[name].file_options
        if takes_library and not os.environ.get(LIBRARY):
            pytest.skip(f"set {LIBRARY} to a runtime for {name}")
        if where not in found:
            options = {"library": os.environ[LIBRARY]} if takes_library else {}
            cases = [case_of(*other) for other in selected if place(*other) == where]
            settings = Settings(jobs=machine.cores(), processor=(processor,))
            flow = catalog.executing(FLOWS[name].with_options(options), settings)
            with second_faults.planted(name):
                found[where] = {r.case: r for r in runner.run(cases, flow, settings)}
        return found[where][name_of(*entry[2:])]

    return result


def test_no_two_faults_share_a_name():
    names = [fault.name for _, _, fault in EVERY]
    assert len(set(names)) == len(names) > 0


def test_each_entry_says_how_wrong_its_values_can_be():
    assert WRONG and not [fault.name for *_, fault in WRONG if not fault.off_by]


@each_of(PLANTED)
def test_a_second_fault_is_unexplained(results, backend, path, fault, node):
    result = results(backend, path, fault, node)
    assert result.result.failed and not result.broken, result.error
    if result.kind_of_failure[2] != "wrong values" and fault.name in result.faults:
        pytest.skip(f"the first fault left no values to judge: {result.signature}")
    assert known_faults.suspects(result, [fault]), f"({result.blame}) {result.error}"
    assert result.faults_sought and not result.faults


@each_of(REPRODUCED)
def test_the_reproducer_shows_its_fault(results, backend, path, fault, node):
    result, release = results(backend, path, fault, node), machine.version("executorch")
    if fault not in catalogue.faults([path.parent]):
        assert result.result.passed, f"it should be fixed in {release}: {result.error}"
        return
    if fault.varies and result.result.passed:
        pytest.skip("it depends on what memory held, and did not show this time")
    assert not result.result.passed, f"executorch {release} has fixed it: set fixed_in in {path}"
    assert fault.name in result.faults, f"{result.result.name} ({result.blame}): {result.error}"
