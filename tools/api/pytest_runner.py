"""What stands behind the `test_runner` fixture."""

import bisect
import contextlib
import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pytest

from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Plan, ReportPaths
from etconform.harness.result import Result
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import describe
from etconform.tools.api import checking
from etconform.tools.driver import catalog, execution, stored
from etconform.tools.driver.reports import Reports

_PARAMETERS = pytest.StashKey[list[Any]]()
_MARKERS = pytest.StashKey[set[str]]()
_PLACES = pytest.StashKey[dict[str, int]]()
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
        option = item.config.option
        name = item.nodeid.removesuffix(item.name) + item.originalname
        result = checking.check(
            model,
            inputs,
            self.flow,
            dynamic_shapes=dynamic_shapes,
            random_inputs=int(generate_random_test_inputs),
            name=name,
            explore=False,
            stock=option.etconform_stock,
            min_sqnr=option.etconform_min_sqnr,
        )
        result.subtest, result.params = subtest, _params(item, subtest)
        if result.params:
            result.case += f"[{','.join(f'{k}={v}' for k, v in sorted(result.params.items()))}]"
        words = [f"--etconform_flow={self.flow.name}"]
        words += [f"--etconform_plugin={path}" for path in option.etconform_plugin]
        if option.etconform_stock:
            words.append("--etconform_stock")
        if option.etconform_min_sqnr is not None:
            words.append(f"--etconform_min_sqnr={option.etconform_min_sqnr:g}")
        test = item.config.cwd_relative_nodeid(item.nodeid)
        result.rerun = shlex.join(["pytest", f"./{test}" if test.startswith("-") else test, *words])
        self.results.append(result)
        if option.etconform_results or option.etconform_report:
            item.user_properties.append((_PROPERTY, json.dumps(result.to_json())))
        if result.result.failed or result.broken:
            raise AssertionError(describe(result))
        return result


def _params(item: pytest.Function, subtest: int) -> dict[str, str]:
    """A value with no short name of its own, such as a tensor, goes by its place in its list."""
    from etconform.harness.authoring.families import label

    params = {"subtest": str(subtest)} if subtest else {}
    for name, value in item.callspec.params.items():
        text = label(value)
        short = len(text) < 40 and not any(char in text for char in "<=,[] \n")
        params[name] = text if short else f"#{item.stash[_PLACES][name]}"
    del params["etconform_flow"]
    return params


def number_parameters(items: Sequence[pytest.Function]) -> None:
    """Of one function's tests. pytest's own numbers run on from each flow to the next."""
    by_flow = defaultdict(list)
    for item in items:
        by_flow[item.callspec.params["etconform_flow"].name].append(item)
    for of_flow in by_flow.values():
        for name in of_flow[0].callspec.indices:
            numbers = sorted({item.callspec.indices[name] for item in of_flow})
            for item in of_flow:
                place = bisect.bisect_left(numbers, item.callspec.indices[name])
                item.stash.setdefault(_PLACES, {})[name] = place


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
        option, stock = config.option, config.option.etconform_stock
        paths = (option.etconform_report, option.etconform_results)
        reports = ReportPaths(*(path and path.absolute() for path in paths))
        self._plan = Plan((), Settings(stock=stock, min_sqnr=option.etconform_min_sqnr), reports)
        try:
            execution.check_writable(reports)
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
        planned = len(self._results) + bool(ended_early)
        header = stored.header(self._plan) | {"planned": planned}
        try:
            with contextlib.closing(Reports(planned)) as reports:
                reports.open(self._plan, header, kept=(), console=False)
                for result in self._results:
                    reports.add(result)
        except OSError as error:
            pytest.exit(f"etconform: {error}", execution.WRONG_USE)
