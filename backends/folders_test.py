"""What every backend's folder must hold."""

import importlib
import re
from pathlib import Path

import pytest

from etconform.harness import machine
from etconform.harness.baselines import baseline

BACKENDS = Path(__file__).absolute().parent
NAMES = sorted(path.parent.name for path in BACKENDS.glob("*/flows.py"))


def flows(name):
    return importlib.import_module(f"etconform.backends.{name}.flows").FLOWS


def test_codeowners_follows_the_folders():
    text = (BACKENDS.parent / "CODEOWNERS").read_text()
    assert re.findall(r"^/backends/(\w+)/ @", text, re.MULTILINE) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_it_has_owners_and_a_readme_that_names_each_flow(name):
    assert (BACKENDS / name / "OWNERS").read_text().strip()
    readme = (BACKENDS / name / "README.md").read_text()
    assert [flow.name for flow in flows(name) if f"`{flow.name}`" not in readme] == []


@pytest.mark.parametrize("name", NAMES)
def test_bazel_gates_each_flow_on_each_of_its_baselines(name):
    listed = re.findall(r'"([\w-]+)": \[(.*)\]', (BACKENDS / name / "flows.bzl").read_text())
    assert sorted(flow for flow, _ in listed) == sorted(flow.name for flow in flows(name))
    gated = {f"{suite}.{flow}" for flow, suites in listed for suite in re.findall(r"\w+", suites)}
    files = (BACKENDS / name / "baselines").glob("*.txt")
    # What the fuzzer has found is no suite, and has no target.
    suites = [file.stem for file in files if not file.stem.startswith("fuzz.")]
    assert gated == {stem.partition("@")[0] for stem in suites}


@pytest.mark.parametrize("name", ["coreml", "vulkan", "xnnpack"])
def test_its_shortcuts_fit_the_locked_release(name):
    shortcuts = [shortcut for flow in flows(name) for shortcut in flow.shortcuts]
    unfit = [s.apply.__name__ for s in shortcuts if s.digest() not in s.digests]
    assert shortcuts
    assert not unfit or machine.version("executorch") != "1.6.0"


@pytest.mark.parametrize("name", NAMES)
def test_each_case_in_its_readme_is_a_failure_in_its_baselines(name):
    def is_its_own(file, finding):
        inherited = name == "portable" and finding.blame in ("portable", "export")
        return finding.outcome.failed and (file.parents[1].name == name or inherited)

    failing = {
        case
        for file in BACKENDS.glob("*/baselines/*.txt")
        for case, entries in baseline.read(file).entries.items()
        if any(is_its_own(file, entry.finding) for entry in entries)
    }
    readme = (BACKENDS / name / "README.md").read_text()
    named = re.findall(
        r"`((?:fuzz|generated|models|operators|opinfo|patterns|pretrained|recipes|threads|transformers)/[^`]+)`",
        readme,
    )
    assert set(named) - failing == set()
