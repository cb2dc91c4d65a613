"""The `test_runner` fixture. Until a test asks for it, nothing else of etconform is imported."""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from etconform.tools.api.pytest_runner import TestRunner


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("etconform").addoption
    add("--etconform_flow", action="append", default=[], metavar="NAME",
        help="a flow for `test_runner` (default: all but the recipes)")  # fmt: skip
    add("--etconform_plugin", action="append", default=[], type=Path, metavar="FILE.py",
        help="a file that defines FLOWS")  # fmt: skip
    add("--etconform_stock", action="store_true",
        help="take no shortcuts inside torch and ExecuTorch")  # fmt: skip
    add("--etconform_min_sqnr", type=float, metavar="DB",
        help="the least SQNR that quantizing may leave of a model")  # fmt: skip
    add("--etconform_results", type=Path, metavar="FILE", help="the results, as JSON Lines")
    add("--etconform_report", type=Path, metavar="FILE", help="the results, as CSV")


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    names_markers = re.search(r"\b(flow|backend)_", option.markexpr) or option.markers
    if names_markers or option.etconform_flow or option.etconform_plugin:
        _runner().flow_parameters(config)
    if (option.etconform_results or option.etconform_report) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_runner().Recorder(config))


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> None:
    # A marker must be known before the module that names it is imported.
    if re.search(rb"mark\.(flow|backend)_", source := module_path.read_bytes()) and (
        b"test_runner" in source
    ):
        _runner().flow_parameters(parent.config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "etconform_flow" in metafunc.fixturenames:
        flows = _runner().flows_of(metafunc)
        # The scope keeps one flow's tests together, so that its process starts once.
        metafunc.parametrize("etconform_flow", flows, indirect=True, scope="session")


@pytest.hookimpl(hookwrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, Any, None]:
    """Sees all the tests of a function, before any is deselected."""
    outcome = yield
    made = None if outcome.excinfo else outcome.get_result()
    ours = [
        item
        for item in (made if isinstance(made, list) else ())
        if hasattr(item, "callspec") and "etconform_flow" in item.callspec.params
    ]
    if ours:
        _runner().number_parameters(ours)


@pytest.fixture(scope="session")
def etconform_flow(request: pytest.FixtureRequest) -> Any:
    """The `Flow` of this `test_runner`."""
    return request.param


@pytest.fixture
def test_runner(request: pytest.FixtureRequest, etconform_flow: Any) -> TestRunner:
    """Runs a test once for each flow. Call its `lower_and_run_model`."""
    return _runner().TestRunner(etconform_flow, request.node)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Comes after the test, unless that has failed."""
    if "etconform_flow" in (fixtures := getattr(item, "funcargs", {})):
        _runner().skip_if_unchecked(fixtures.get("test_runner"))


def _runner() -> Any:
    from etconform.tools.api import pytest_runner

    return pytest_runner
