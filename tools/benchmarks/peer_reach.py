"""Measures what the peer's tests reach: `peer_reach DATA_FILE EVERY PACKAGE...`.

The peer is the suite in ExecuTorch's wheel. Each model goes through its own flow and tester as far
as lowering, since the rest is C++. A model that fails does not end its test. An EVERY of 0
takes all. Any other takes one model from one test function in so many.
"""

import contextlib
import functools
import itertools
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import pytest

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness import shortcut
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers import reach
from etconform.tools.benchmarks import peer_cases


class _Lowering:
    def __init__(self, every: int) -> None:
        self._every, self.functions, self.outcomes = every, 0, Counter[str]()
        self._done: set[str] = set()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """The functions of a sample take the flows, and their own parameters, in turn."""
        functions = defaultdict(list)
        for item in items:
            functions[item.path, item.originalname].append(item)
        self.functions = len(functions)
        if self._every:
            items[:] = []
            for turn, tests in enumerate(list(functions.values())[:: self._every]):
                flows = sorted({_flow(test).name for test in tests})
                of_flow = [test for test in tests if _flow(test).name == flows[turn % len(flows)]]
                items.append(of_flow[turn // len(flows) % len(of_flow)])

    def pytest_runtest_call(self, item: Any) -> None:
        item.funcargs["test_runner"].lower_and_run_model = functools.partial(self._lower, item)

    def _lower(self, item: Any, model: Any, inputs: Any, *_: Any, **given: Any) -> None:
        from executorch.backends.test.harness.stages import StageType

        if self._every and item.nodeid in self._done:
            return
        self._done.add(item.nodeid)
        flow, outcome = _flow(item), "failed"
        with contextlib.suppress(Exception):
            tester = flow.tester_factory(model, inputs)
            if flow.quantize:
                tester.quantize(flow.quantize_stage_factory())
            shapes = given.get("dynamic_shapes")
            # Exporting runs none of the backend, and is slow when traced.
            with reach.paused():
                tester.export(tester._get_default_stage(StageType.EXPORT, dynamic_shapes=shapes))
            tester.to_edge_transform_and_lower()
            outcome = "lowered"
        self.outcomes[outcome] += 1
        reach.save()
        if outcome == "lowered" and "static" in flow.name and not shortcut.taken():
            # They change no program, and the idle code that they skip has now been run.
            host.set_up(next(ours for ours in FLOWS if ours.quantizer), Settings())


def _flow(item: Any) -> Any:
    return item.callspec.params["test_runner"]


def main(data_file: str, every: str, *packages: str) -> None:
    files = list(itertools.chain.from_iterable(map(reach.files_of, packages)))
    lowering, suite = _Lowering(int(every)), peer_cases.suite()
    # The later `-m` holds.
    arguments = [*peer_cases.pytest_arguments("xnnpack"), "-m", "backend_xnnpack"]
    with tempfile.TemporaryDirectory() as folder:
        reach.start(scope := reach.Scope(files, folder))
        status = pytest.main([*arguments, str(suite / "operators")], [lowering])
        reach.stop()
        if status != pytest.ExitCode.OK or not lowering.outcomes["lowered"]:
            sys.exit("The peer's tests did not run.")
        reach.write(scope, Path(data_file))
    print(f"{lowering.functions} test functions, and of their models: {dict(lowering.outcomes)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
