import math

import pytest

from etconform.harness.result import Outcome, OutputStats
from etconform.reporting.analysis import changes
from etconform.reporting.analysis.changes import Kind
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run

PASS, SKIP, LOWERED = Outcome.SUCCESS, Outcome.SKIPPED, Outcome.LOWERED_ONLY
WRONG = Outcome.OUTPUT_MISMATCH_FAIL


def kinds(old, new, seed=0):
    runs = Run("old", {"seed": 0}, old), Run("new", {"seed": seed}, new)
    return [change.kind for change in changes.between(*(merging.merge([run]) for run in runs))]


@pytest.mark.parametrize(
    ("old", "new", "kind", "regression"),
    [
        (PASS, WRONG, Kind.NEW_FAILURE, True),
        (SKIP, Outcome.CRASH, Kind.NEW_FAILURE, True),
        (None, WRONG, Kind.NEW_FAILURE, True),
        (PASS, SKIP, Kind.NO_LONGER_RUN, True),
        (PASS, LOWERED, Kind.NO_LONGER_RUN, True),
        (LOWERED, SKIP, Kind.NO_LONGER_RUN, True),
        (PASS, None, Kind.GONE, True),
        (PASS, Outcome.SUCCESS_UNDELEGATED, Kind.LOST_DELEGATION, True),
        (Outcome.SUCCESS_UNDELEGATED, PASS, Kind.GAINED_DELEGATION, False),
        (WRONG, PASS, Kind.FIXED, False),
        (WRONG, SKIP, Kind.FAILURE_OUT_OF_SIGHT, False),
        (WRONG, Outcome.CRASH, Kind.CHANGED_FAILURE, False),
        (LOWERED, PASS, Kind.NOW_RUN, False),
        (None, PASS, Kind.ADDED, False),
    ],
)
def test_outcomes(result, old, new, kind, regression):
    sides = ([] if outcome is None else [result("add", outcome)] for outcome in (old, new))
    assert kinds(*sides) == [kind]
    assert kind.is_regression == regression


def test_a_known_failure_does_not_hide_one_on_other_inputs(result):
    old = result("exp", WRONG, input_sets={"normal": "SUCCESS", "nan": WRONG.name})
    new = result("exp", WRONG, input_sets={"normal": WRONG.name, "nan": WRONG.name})
    assert kinds([old], [old]) == []
    assert kinds([old], [new]) == [Kind.FAILS_MORE]


def test_part_of_a_graph_falls_out_of_its_delegate(result):
    assert kinds([result()], [result(undelegated_ops={"aten::exp": 1})]) == [Kind.LOST_DELEGATION]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (math.inf, 140, []),
        (math.inf, math.inf, []),
        (70, 65, []),
        (math.inf, 60, [Kind.LESS_ACCURATE]),
        (60, math.inf, [Kind.MORE_ACCURATE]),
    ],
)
def test_only_a_clear_change_in_accuracy_counts(result, old, new, found):
    sides = [[result(outputs=[OutputStats(snr=snr)])] for snr in (old, new)]
    assert kinds(*sides) == found
    assert kinds(*sides, seed=1) == []


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [(1000, 1500, []), (10**6, 10**6 + 5000, []), (10**4, 10**5, [Kind.LARGER])],
)
def test_only_a_clear_change_in_size_counts(result, old, new, found):
    assert kinds([result(pte_bytes=old)], [result(pte_bytes=new)]) == found
