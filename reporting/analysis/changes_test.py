import math

import pytest

from etconform.harness.result import Outcome, Stage
from etconform.harness.stats import OutputStats
from etconform.reporting.analysis import changes
from etconform.reporting.analysis.changes import Kind
from etconform.reporting.results import csv_reader, csv_report, merging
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
        (WRONG, SKIP, Kind.FAILURE_OUT_OF_SIGHT, True),
        (WRONG, LOWERED, Kind.FAILURE_OUT_OF_SIGHT, True),
        (WRONG, None, Kind.GONE, True),
        (SKIP, None, Kind.SKIP_GONE, False),
        (WRONG, Outcome.CRASH, Kind.CHANGED_FAILURE, False),
        (LOWERED, PASS, Kind.NOW_RUN, False),
        (None, PASS, Kind.ADDED, False),
    ],
)
def test_outcomes(result, old, new, kind, regression):
    sides = ([] if outcome is None else [result("add", outcome)] for outcome in (old, new))
    assert kinds(*sides) == [kind]
    assert kind.is_regression == regression


def test_a_case_that_lowers_at_last_is_fixed(result):
    refused = result("add", Outcome.LOWER_FAIL, stage=Stage.LOWER)
    assert kinds([refused], [result("add", LOWERED)]) == [Kind.FIXED]


def test_a_run_and_its_csv_differ_in_nothing(result):
    sets = {"normal": "SUCCESS", "nan": WRONG.name}
    results = [
        *(result(o.name, o, error="=at 1\n" + "x" * 500, signature="why") for o in Outcome),
        result("sets", WRONG, {"shape": "(2, 3)"}, input_sets=sets),
        result("no delegate", flow="own", partitions=[], undelegated_ops={"aten::sin": 1}),
        result("outputs", outputs=[OutputStats(), OutputStats(snr=9), OutputStats(snr=90)]),
        result("test_it[a-xnnpack]\x1b", params={"subtest": "1"}, subtest=1),
    ]
    whole = merging.merge([Run("r.jsonl", {"seed": 0}, results)])
    table = merging.merge([csv_reader.read("r.csv", csv_report.render(results))])
    assert changes.between(whole, table) == changes.between(table, whole) == []
    results[0].result, results[0].rerun = WRONG, "again"
    [change] = changes.between(table, whole)
    assert (change.kind, change.result.rerun) == (Kind.NEW_FAILURE, "again")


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


@pytest.fixture
def wrong(result):
    return lambda **fields: result("exp", WRONG, input_sets={"normal": WRONG.name}, **fields)


@pytest.mark.parametrize(
    ("old", "new", "same_seed", "other_seed"),
    [(87, -30, 1, 1), (87, 77, 1, 0), (87, 80, 0, 0), (5, -30, 0, 0), (math.inf, 115, 0, 0)],
)
def test_a_known_failure_that_gets_much_worse(result, wrong, old, new, same_seed, other_seed):
    def measured(snr):
        return wrong(failing_snrs={"normal": snr})

    def older(snr):
        return wrong(outputs=[OutputStats(snr=snr)])

    def noisy(snr):
        return result("exp", Outcome.QUANTIZE_FAIL, outputs=[OutputStats(quantization_snr=snr)])

    for was, now in ((measured, measured), (older, measured), (older, older), (noisy, noisy)):
        assert kinds([was(old)], [now(new)]) == [Kind.FAILS_WORSE] * same_seed
        assert kinds([was(old)], [now(new)], seed=1) == [Kind.FAILS_WORSE] * other_seed
    assert Kind.FAILS_WORSE.is_regression


def test_a_csv_shows_a_fall_too(wrong):
    def table(snr, error):
        text = csv_report.render([wrong(outputs=[OutputStats(snr=snr)], error=error)])
        return merging.merge([csv_reader.read("r.csv", text)])

    [change] = changes.between(table(87, "on normal"), table(-30, "on normal"))
    assert change.kind == Kind.FAILS_WORSE
    [change] = changes.between(table(87, "on normal"), table(-30, "on nan"))
    assert change.kind == Kind.CHANGED_FAILURE


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("a", "b", [Kind.OTHER_CAUSE]),
        ("a", "ab", [Kind.OTHER_CAUSE]),
        ("a", "", [Kind.UNEXPLAINED]),
        ("a", None, []),
        ("ab", "a", []),
        ("", "a", []),
    ],
)
def test_a_known_failure_with_another_cause(wrong, old, new, found):
    sides = [[wrong(faults=list(f or ()), faults_sought=f is not None)] for f in (old, new)]
    assert kinds(*sides) == kinds(*sides, seed=1) == found
    assert all(kind.is_regression for kind in found)


def test_a_failure_in_company(result, wrong):
    among = [wrong(company=["operators/add"])]
    assert kinds(among, [wrong(company=["operators/sub"])]) == []
    assert kinds(among, [wrong()]) == [Kind.FAILS_ALONE] and Kind.FAILS_ALONE.is_regression
    assert kinds([wrong()], among) == [Kind.CHANGED_FAILURE]
    assert kinds(among, [result("exp")]) == [Kind.FIXED]
