"""Writes a sample of the peer's operator tests as case files: `peer_cases FLOW EVERY FOLDER`.

The peer is the suite in ExecuTorch's wheel. Its tests are run with a fixture that saves what
they would have lowered.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import cloudpickle
import pytest

_CASE_FILE = """import pathlib, pickle
_model, _inputs, _shapes = pickle.loads(pathlib.Path(__file__).with_suffix(".pkl").read_bytes())
def model(): return _model
def inputs(): return _inputs
def dynamic_shapes(): return _shapes
"""


def pytest_arguments(flow: str) -> list[str]:
    """What both this and the timed run pass to pytest, before the tests."""
    return [
        "-q",
        "-c",
        "/dev/null",
        f"--rootdir={suite()}",
        "-p",
        "no:cacheprovider",
        "-m",
        f"flow_{flow}",
    ]


def suite() -> Path:
    spec = importlib.util.find_spec("executorch")
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)), "backends", "test", "suite")


class _Saver:
    def __init__(self, every: int, folder: Path) -> None:
        self._every, self._folder, self._saved = every, folder, 0

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = sorted(items, key=lambda item: item.nodeid)[:: self._every]
        tests = [f"{item.path}::{item.name}" for item in items]
        (self._folder / "tests.txt").write_text("\n".join(tests))

    def pytest_runtest_call(self, item: Any) -> None:
        item.funcargs["test_runner"].lower_and_run_model = self._save

    def _save(
        self,
        model: Any,
        inputs: Any,
        generate_random_test_inputs: bool = True,
        dynamic_shapes: Any = None,
    ) -> None:
        # By value, so that our side of the benchmark imports nothing of the peer's.
        if type(model).__module__.partition(".")[0] != "torch":
            cloudpickle.register_pickle_by_value(sys.modules[type(model).__module__])
        self._saved += 1
        path = self._folder / f"case{self._saved:04}.py"
        path.write_text(_CASE_FILE)
        path.with_suffix(".pkl").write_bytes(cloudpickle.dumps((model, inputs, dynamic_shapes)))


if __name__ == "__main__":
    flow, every, folder = sys.argv[1:]
    arguments = [*pytest_arguments(flow), str(suite() / "operators")]
    sys.exit(pytest.main(arguments, [_Saver(int(every), Path(folder))]))
