import re
from dataclasses import replace

import pytest

from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate, without_baseline
from etconform.harness.result import Blame, GateStatus, Outcome, Result, Stage
from etconform.harness.tier import Tier

HERE = Environment("1.6.0", "linux-x86_64", "python", "0")
NEWER = replace(HERE, executorch="1.7.0")
PASS = Result("s/a", "f", result=Outcome.SUCCESS, stage=Stage.COMPARE)
PARTLY = replace(PASS, undelegated_ops={"aten::sin": 1})
LOWERED = replace(PASS, result=Outcome.LOWERED_ONLY)
WRONG = replace(
    PASS,
    result=Outcome.OUTPUT_MISMATCH_FAIL,
    blame=Blame.BACKEND,
    signature="wrong values",
    input_sets={"normal": "SUCCESS", "nan": "OUTPUT_MISMATCH_FAIL"},
)
WRONGER = replace(WRONG, input_sets=dict.fromkeys(WRONG.input_sets, "OUTPUT_MISMATCH_FAIL"))
TIERS = {"s/a": Tier.CORE, "s/b": Tier.CORE, "s/c": Tier.FULL}


def gate(folder, environment=HERE):
    return Gate("s.f", [folder], environment, delegates=True)


def record(folder, *results, environment=HERE, widen=False):
    writer = gate(folder, environment)
    for result in results:
        writer.record(result)
    return writer.rewrite(TIERS, widen)


def standing(folder, result, environment=HERE):
    return gate(folder, environment).judge(result, TIERS[result.case])[0]


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (PASS, PASS, GateStatus.AS_EXPECTED),
        (WRONG, WRONG, GateStatus.AS_EXPECTED),
        (PASS, WRONG, GateStatus.NEW_FAILURE),
        (WRONG, WRONGER, GateStatus.CHANGED_FAILURE),
        (WRONG, replace(WRONG, signature="wrong shape"), GateStatus.CHANGED_FAILURE),
        (WRONG, replace(WRONG, result=Outcome.CRASH), GateStatus.CHANGED_FAILURE),
        (WRONG, PASS, GateStatus.FIXED),
        (PASS, PARTLY, GateStatus.LOST_DELEGATION),
        (PASS, replace(PASS, result=Outcome.SUCCESS_UNDELEGATED), GateStatus.LOST_DELEGATION),
        (WRONG, replace(WRONG, undelegated_ops={"aten::sin": 1}), GateStatus.LOST_DELEGATION),
        (PARTLY, PASS, GateStatus.GAINED_DELEGATION),
        (PASS, replace(PASS, result=Outcome.SKIPPED), GateStatus.NO_LONGER_RUN),
        (PASS, LOWERED, GateStatus.NO_LONGER_RUN),
        (WRONG, replace(PASS, result=Outcome.SKIPPED), GateStatus.NO_LONGER_RUN),
        (WRONG, LOWERED, GateStatus.NO_LONGER_RUN),
        (replace(WRONG, result=Outcome.LOWER_FAIL, stage=Stage.LOWER), LOWERED, GateStatus.FIXED),
    ],
)
def test_any_difference_gates(tmp_path, before, now, expected):
    record(tmp_path, before)
    assert standing(tmp_path, now) == expected
    assert expected.gates == (before != now)


def test_a_rewrite_touches_only_the_cases_that_ran(tmp_path):
    record(tmp_path, WRONG, replace(WRONG, case="s/b"))
    assert list(baseline.read(record(tmp_path, PASS)).entries) == ["s/b"]


def test_a_fault_of_the_case_or_the_harness_enters_no_baseline(tmp_path):
    unbuilt = replace(WRONG, result=Outcome.CRASH, stage=Stage.BUILD, blame=Blame.CASE)
    ours = replace(WRONG, case="s/b", result=Outcome.UNKNOWN_FAIL, blame=None)
    assert not baseline.read(record(tmp_path, unbuilt, ours)).entries
    assert {standing(tmp_path, unbuilt), standing(tmp_path, ours)} == {GateStatus.BROKEN}


def test_failures_beyond_the_tier_are_not_gated_until_they_are_recorded(tmp_path):
    beyond = replace(WRONG, case="s/c")
    record(tmp_path, PASS, replace(PASS, case="s/b"))
    assert standing(tmp_path, beyond) == GateStatus.UNGATED
    record(tmp_path, beyond)
    assert (gate(tmp_path).tier, standing(tmp_path, beyond)) == (Tier.FULL, GateStatus.AS_EXPECTED)


def test_another_environment_keeps_only_its_differences(tmp_path):
    other = replace(WRONG, case="s/b")
    record(tmp_path, WRONG, other)
    assert "executorch 1.6.0, not 1.7.0" in gate(tmp_path, NEWER).notice()
    assert standing(tmp_path, PASS, NEWER) == GateStatus.FIXED
    overlay = record(tmp_path, PASS, other, environment=NEWER)
    assert overlay.name == "s.f@executorch-1.7.0.txt"
    assert list(baseline.read(overlay).entries) == ["s/a"]
    assert gate(tmp_path, NEWER).notice() is None
    assert standing(tmp_path, PASS, NEWER) == standing(tmp_path, WRONG) == GateStatus.AS_EXPECTED


def test_widening_allows_each_outcome_and_no_other(tmp_path):
    crash = replace(WRONG, result=Outcome.CRASH)
    record(tmp_path, WRONG)
    record(tmp_path, WRONGER, widen=True)
    record(tmp_path, crash, widen=True)
    record(tmp_path, WRONG)
    assert {standing(tmp_path, r) for r in (WRONG, WRONGER, crash)} == {GateStatus.AS_EXPECTED}
    assert standing(tmp_path, PASS) == GateStatus.FIXED


def test_with_no_baseline_every_failure_gates(tmp_path):
    assert (standing(tmp_path, WRONG), standing(tmp_path, PARTLY)) == (
        GateStatus.FAILED,
        GateStatus.AS_EXPECTED,
    )


@pytest.mark.parametrize("result", [LOWERED, replace(PASS, result=Outcome.SKIPPED)])
def test_a_users_model_must_be_checked_unless_the_baseline_says_otherwise(tmp_path, result):
    def strictly(result):
        strict = Gate("s.f", [tmp_path], HERE, delegates=True, strict=True)
        return strict.judge(result, TIERS[result.case])[0]

    assert without_baseline(result, strict=False) == GateStatus.AS_EXPECTED
    assert without_baseline(result, strict=True) == strictly(result) == GateStatus.NOT_CHECKED
    record(tmp_path, result, replace(PASS, case="s/b"))
    assert strictly(result) == GateStatus.AS_EXPECTED
    assert strictly(replace(result, case="s/b")) == GateStatus.NO_LONGER_RUN
    assert strictly(replace(result, case="s/c")) == GateStatus.NOT_CHECKED
    assert strictly(replace(WRONG, case="s/c")) == GateStatus.FAILED


@pytest.mark.parametrize(
    ("strict", "fields", "expected"),
    [
        (False, {}, GateStatus.PORTABLE),
        (True, {}, GateStatus.FAILED),
        (False, {"flaky": True}, GateStatus.FAILED),
        (False, {"partitions": ["Mine"]}, GateStatus.FAILED),
        (False, {"partitions": ["Mine"], "faults": ["known"]}, GateStatus.PORTABLE),
        (False, {"company": ["s/b"]}, GateStatus.FAILED),
    ],
)
def test_when_a_failure_of_the_portable_kernels_is_excused(tmp_path, strict, fields, expected):
    outside = Gate("s.f", [tmp_path], HERE, delegates=True, outside=True, strict=strict)
    assert outside.judge(replace(WRONG, blame=Blame.PORTABLE, **fields), Tier.CORE)[0] == expected


@pytest.mark.parametrize("widen", [False, True])
def test_a_failure_in_company_may_pass_but_not_fail_alone(tmp_path, widen):
    among = replace(WRONG, company=["s/b"])
    text = record(tmp_path, among).read_text()
    assert "  s/a | sets: nan | company: yes\n" in text and gate(tmp_path).expects_a_pass("s/a")
    assert standing(tmp_path, replace(among, company=["s/c"])) == GateStatus.AS_EXPECTED
    assert standing(tmp_path, PASS) == GateStatus.AS_EXPECTED
    assert standing(tmp_path, PARTLY) == GateStatus.LOST_DELEGATION
    assert standing(tmp_path, LOWERED) == GateStatus.NO_LONGER_RUN
    status, listed = gate(tmp_path).judge(WRONG, Tier.CORE)
    assert status == GateStatus.CHANGED_FAILURE and listed.endswith("it now fails alone too")
    assert record(tmp_path, PASS, widen=widen).read_text() == text
    record(tmp_path, WRONG, widen=widen)
    assert not gate(tmp_path).expects_a_pass("s/a") and standing(tmp_path, PASS) == GateStatus.FIXED
    assert standing(tmp_path, among).gates != widen


def test_an_input_sets_name_may_have_a_space(tmp_path):
    name = "calls[0] step"
    called = replace(WRONG, input_sets={name: WRONG.result.name}, failing_snrs={name: 50})
    record(tmp_path, called)
    assert standing(tmp_path, called) == GateStatus.AS_EXPECTED
    assert standing(tmp_path, replace(called, failing_snrs={name: 5})).gates


@pytest.mark.parametrize(
    ("then", "now"),
    [("1.7.0a0+1a2b3c4", "1.7.0a0+5d6e7f8"), ("1.7.0.dev20261201+cpu", "1.7.0.dev20261202+cpu")],
)
def test_an_overlay_outlives_the_commit_that_it_was_made_at(tmp_path, then, now):
    record(tmp_path, PASS)
    made = record(tmp_path, WRONG, environment=replace(HERE, executorch=then))
    later = replace(HERE, executorch=now)
    assert standing(tmp_path, WRONG, later) == GateStatus.AS_EXPECTED
    assert record(tmp_path, WRONG, environment=later) == made and "+" not in made.name
    # One that names its commit serves too.
    made.write_text(re.sub("executorch: .*", f"executorch: {then}", made.read_text()))
    assert standing(tmp_path, WRONG, later) == GateStatus.AS_EXPECTED


def test_a_device_is_held_to_the_processor_like_it_until_it_has_a_baseline(tmp_path):
    phone = replace(HERE, platform="android-aarch64", executor="command")
    emulated = replace(HERE, platform="linux-aarch64", executor="cpp", processor="cortex-a76")
    record(tmp_path, PASS)
    theirs = record(tmp_path, WRONG, environment=emulated)

    def of_phone():
        return Gate("s.f", [tmp_path], phone, True, like=["neoverse-n2", "cortex-a76"])

    assert of_phone().judge(WRONG, Tier.CORE)[0] == GateStatus.AS_EXPECTED
    (writer := of_phone()).record(WRONGER)
    assert writer.rewrite(TIERS, widen=False) != theirs
    assert of_phone().judge(WRONGER, Tier.CORE)[0] == GateStatus.AS_EXPECTED
    assert standing(tmp_path, WRONG) == GateStatus.NEW_FAILURE
