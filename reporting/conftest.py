import pytest

from etconform.harness.result import Outcome, Result, Stage


@pytest.fixture
def result():
    """Makes a result of `operators/<name>` on xnnpack. Its id has the parameters."""

    def result(name="add", outcome=Outcome.SUCCESS, params=None, **fields):
        listed = ",".join(f"{key}={value}" for key, value in sorted((params or {}).items()))
        usual = {
            "case": f"operators/{name}" + (f"[{listed}]" if listed else ""),
            "flow": "xnnpack",
            "stage": Stage.COMPARE,
            "partitions": [] if outcome == Outcome.SUCCESS_UNDELEGATED else ["XnnpackBackend"],
        }
        return Result(params=params or {}, result=outcome, **(usual | fields))

    return result
