"""What stands behind the `test_runner` fixture."""

import json
import shlex
from collections.abc import Callable, Sequence
from typing import Any

import pytest

from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.reporting.formats.console import describe
from etconform.reporting.report import Report
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.tools.api import checking
from etconform.tools.driver import catalog, execution, stored

_PARAMETERS = pytest.StashKey[list[Any]]()
_MARKERS = pytest.StashKey[set[str]]()
_PROPERTY = "etconform_result"


class TestRunner:
    """`results` has one for each call so far."""

    __test__ = False

    def __init__(self, flow: Flow, item: pytest.Function) -> None:
        self.flow, self._item = flow, item
        self.results: list[Result] = []

    def lower_and_run_model(
        self,
        model: Callable[..., Any],
        inputs: Sequence[Any],
        generate_random_test_inputs: bool = True,
        dynamic_shapes: Any = None,
    ) -> Result:
        """Fails the test on a fault. What was not run and compared makes it a skip, at its end."""
        __tracebackhide__ = True
        item, subtest = self._item, len(self.results)
        name = item.nodeid.removesuffix(item.name) + item.originalname
        result = checking.check(
            model,
            inputs,
            self.flow,
            dynamic_shapes=dynamic_shapes,
            random_inputs=int(generate_random_test_inputs),
            name=name,
        )
        result.subtest, result.params = subtest, _params(item, subtest)
        if result.params:
            result.case += f"[{','.join(f'{k}={v}' for k, v in sorted(result.params.items()))}]"
        plugins = [f"--etconform_plugin={path}" for path in item.config.option.etconform_plugin]
        chosen = f"--etconform_flow={self.flow.name}"
        result.rerun = shlex.join(["pytest", item.nodeid, chosen, *plugins])
        self.results.append(result)
        if item.config.option.etconform_results or item.config.option.etconform_report:
            item.user_properties.append((_PROPERTY, json.dumps(result.to_json())))
        if result.result.failed:
            raise AssertionError(describe(result))
        return result


def _params(item: pytest.Function, subtest: int) -> dict[str, str]:
    """A value with no short name of its own, such as a tensor, goes by its place in its list."""
    from etconform.harness.authoring.families import label

    params = {"subtest": str(subtest)} if subtest else {}
    for name, value in item.callspec.params.items():
        text = label(value)
        short = len(text) < 40 and not any(char in text for char in "<=,[] \n")
        params[name] = text if short else f"#{item.callspec.indices[name]}"
    del params["etconform_flow"]
    return params


def skip_if_unchecked(runner: object) -> None:
    for result in runner.results if isinstance(runner, TestRunner) else ():
        if result.result.skipped:
            pytest.skip(f"{result.result.name} on {result.flow}: {result.error}")


def flows_of(metafunc: pytest.Metafunc) -> list[Any]:
    """A test that has markers of flows or backends itself runs on those alone."""
    parameters = flow_parameters(metafunc.config)
    marked = {mark.name for mark in metafunc.definition.iter_markers()}
    if not marked & metafunc.config.stash[_MARKERS]:
        return parameters
    return [one for one in parameters if marked.intersection(_markers(*one.values))]


def flow_parameters(config: pytest.Config) -> list[Any]:
    """Registers the markers too. A flow that is missing here is skipped, unless it was named."""
    if _PARAMETERS in config.stash:
        return config.stash[_PARAMETERS]
    try:
        registered = catalog.Flows(config.option.etconform_plugin)
        named = [flow.ready({}) for flow in registered.named(config.option.etconform_flow, [])]
    except UsageError as error:
        raise pytest.UsageError(f"etconform: {error}") from None
    config.stash[_MARKERS] = {m for flow in registered.by_name.values() for m in _markers(flow)}
    for marker in sorted(config.stash[_MARKERS]):
        config.addinivalue_line("markers", f"{marker}: the tests of `test_runner` on it")
    recipes = [f for f in registered.by_name.values() if f.suite]
    asked_for = [f for f in recipes if any(m in config.option.markexpr for m in _markers(f))]
    parameters = config.stash[_PARAMETERS] = []
    for flow in named or [*registered.meant_for(None), *asked_for]:
        marks = [getattr(pytest.mark, marker) for marker in _markers(flow)]
        if missing := flow.missing():
            marks.append(pytest.mark.skip(f"{missing.reason}. {missing.cure}"))
        parameters.append(pytest.param(flow, marks=marks, id=flow.name))
    return parameters


def _markers(flow: Flow) -> list[str]:
    return [f"flow_{flow.name}", f"backend_{flow.backend}"]


class Recorder:
    """Writes the reports when the session ends. Results come with pytest's, from xdist too."""

    def __init__(self, config: pytest.Config) -> None:
        self._jsonl, self._csv = (
            path and path.absolute()
            for path in (config.option.etconform_results, config.option.etconform_report)
        )
        try:
            execution.check_paths(list(filter(None, (self._jsonl, self._csv))), [])
        except UsageError as error:
            raise pytest.UsageError(f"etconform: {error}") from None
        self._results: list[Result] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties if report.when == "teardown" else ():
            if name == _PROPERTY:
                self._results.append(Result.from_json(json.loads(str(value))))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ended_early = session.shouldfail or exitstatus not in (0, pytest.ExitCode.TESTS_FAILED)
        # How many results are missing is not known.
        unfinished = int(bool(ended_early))
        header = {"seed": 0, "planned": len(self._results) + unfinished}
        reports: list[Report] = [CsvReport(self._csv)] if self._csv else []
        if self._jsonl:
            reports.append(JsonLinesReport(self._jsonl, header | stored.describe_machine()))
        for report in reports:
            for result in self._results:
                report.add(result)
            report.close(unfinished)
