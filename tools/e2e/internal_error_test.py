import pytest

from etconform.harness.errors import InternalError
from etconform.harness.result import Result
from etconform.harness.running import runner


@pytest.mark.parametrize("where", ["command", "flow's process", "result"])
def test_a_bug_of_ours_asks_for_a_report(etconform, monkeypatch, where):
    def run(named_cases, flow, *_):
        if where == "result":
            yield Result(named_cases[0].id, flow.name, internal_error="Traceback: planted")
        else:
            raise KeyError("planted") if where == "command" else InternalError("Traceback: planted")

    monkeypatch.setattr(runner, "run", run)
    ran = etconform("run", "-l", "portable", "-f", "/neg$", "--baseline_dir=b", "--update_baseline")
    assert ran.status == 3
    assert all(text in ran.output for text in ("Traceback", "planted", "Please report it"))
