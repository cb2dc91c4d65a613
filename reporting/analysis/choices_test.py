import pytest

from etconform.harness.result import Outcome, Result
from etconform.harness.stats import ModelStats, Segments
from etconform.reporting.analysis import choices


def result(flow, size=10**6, outcome=Outcome.SUCCESS, segments=None, **stats):
    model = ModelStats(**{"sqnr": 40.0, "latency": 0.01, **stats})
    return Result("m", flow, result=outcome, pte_bytes=size, model=model, segments=segments)


@pytest.mark.parametrize(
    ("other", "marked"),
    [
        (result("b", size=10**5), "b"),
        (result("b", size=10**5, sqnr=20.0), "ab"),
        (result("b", size=10**5, outcome=Outcome.OUTPUT_MISMATCH_FAIL), "a"),
        (result("b", size=10**5, segments=Segments(doubt="uncut")), "ab"),
        (result("b", size=10**5, latency=None), "ab"),
        (result("b", latency=0.02), "a"),
        (result("b", latency=0.0102), "ab"),
    ],
)
def test_a_flow_is_marked_unless_a_pass_beats_it_on_every_count(other, marked):
    assert "".join(one.flow for one in choices.unbeaten([result("a"), other])) == marked
