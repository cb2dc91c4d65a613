"""A known failure that keeps its heading, and yet gets much worse or has another cause."""

import math
from dataclasses import replace

import pytest

from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate
from etconform.harness.result import Blame, GateStatus, Outcome, Result, Stage
from etconform.harness.stats import ModelStats, OutputStats
from etconform.harness.tier import Tier

HERE = Environment("1.6.0", "linux-x86_64", "python", "0")
SEED = replace(HERE, seed="1")
OTHERS = [
    SEED,
    replace(HERE, executorch="1.7.0"),
    replace(HERE, executor="cpp"),
    replace(HERE, options="threads=2"),
]
OTHER_KERNELS = [replace(HERE, processor="cortex-a76"), replace(HERE, platform="macos-arm64")]
MISMATCH = Outcome.OUTPUT_MISMATCH_FAIL


def wrong(faults=None, case="s/a", **snrs):
    snrs = snrs or {"normal": 0}
    return Result(
        case,
        "f",
        result=MISMATCH,
        stage=Stage.COMPARE,
        blame=Blame.BACKEND,
        signature="wrong values",
        input_sets=dict.fromkeys(snrs, MISMATCH.name),
        failing_snrs=snrs,
        faults=list(faults or ()),
        faults_sought=faults is not None,
    )


@pytest.fixture
def update(tmp_path):
    def update(*results, at=HERE, widen=False, cases=()):
        gate = Gate("s.f", [tmp_path], at, delegates=True)
        for result in results:
            gate.record(result)
        cases = [*cases, *(result.case for result in results)]
        return gate.rewrite(dict.fromkeys(cases, Tier.FULL), widen)

    return update


@pytest.fixture
def change(tmp_path):
    """Why the gate calls a failure changed, or None if it is as expected."""

    def change(result, at=HERE):
        status, listed = Gate("s.f", [tmp_path], at, delegates=True).judge(result, Tier.FULL)
        assert status in (GateStatus.AS_EXPECTED, GateStatus.CHANGED_FAILURE)
        return listed.rpartition(", but ")[2] if status.gates else None

    return change


@pytest.mark.parametrize(
    ("before", "now", "here", "elsewhere"),
    [
        (87.4, -30, True, True),
        (87.4, -math.inf, True, True),
        (87.4, math.nan, True, True),
        (87.4, 78, False, False),
        (87.4, 77.4, True, False),
        (87.4, 67.4, True, True),
        (40, 87, False, False),
        (math.inf, 111, False, False),
        (math.inf, 90, True, True),
        (10, -30, True, False),
        (9.9, -30, False, False),
    ],
)
def test_a_fall_beyond_the_margin(update, change, before, now, here, elsewhere):
    update(wrong(nan=math.inf, normal=before))
    seen = wrong(nan=math.inf, normal=now)
    assert bool(change(seen)) == here
    assert {bool(change(seen, at)) for at in OTHERS} == {elsewhere}


def test_each_set_has_its_own_snr(update, change):
    text = update(wrong(normal=87.9, nan=math.inf, huge=3)).read_text()
    assert "s/a | sets: huge nan normal | snr: nan=120 normal=87\n" in text
    assert change(wrong(normal=87, nan=95, huge=3)) == "the SNR of nan fell from 120 dB to 95 dB"


def test_older_results_have_the_snr_of_their_first_failing_set(update, change):
    outputs = [OutputStats(snr=math.inf), OutputStats(snr=60)]
    old = replace(wrong(normal=0, nan=0), failing_snrs={}, outputs=outputs)
    assert "snr: normal=60\n" in update(old).read_text()
    assert change(replace(old, outputs=[OutputStats()])) and not change(old)


@pytest.mark.parametrize(
    "fields",
    [
        lambda snr: {"model": ModelStats(quantization_sqnr=snr)},
        lambda snr: {"outputs": [OutputStats(quantization_snr=s) for s in (None, 90, snr)]},
    ],
)
def test_a_missed_limit_of_quantizing(update, change, fields):
    noisy = Result("s/a", "f", {}, Outcome.QUANTIZE_FAIL, Stage.QUANTIZE, Blame.QUANTIZER)
    update(replace(noisy, **fields(28)))
    assert not change(replace(noisy, **fields(22)))
    assert change(replace(noisy, **fields(12))) == "the SNR of quantizing fell from 28 dB to 12 dB"


@pytest.mark.parametrize(
    ("now", "updated", "widened"),
    [(55, 60, 55), (69, 60, 60), (70, 70, 60), (50, 50, 50), (5, None, None)],
)
def test_what_an_update_keeps(update, now, updated, widened):
    for widen, kept in ((False, updated), (True, widened)):
        update(wrong(normal=60))
        path = update(wrong(normal=now), widen=widen)
        assert baseline.read(path).entries["s/a"][0].snrs.get("normal") == kept
        path.unlink()


def test_widening_remembers_that_a_set_was_garbage(update, change):
    update(wrong(normal=2))
    assert "snr: nan=70\n" in update(wrong(normal=40, nan=70), widen=True).read_text()
    assert not change(wrong(normal=2))


def test_a_worse_failure_is_recorded_with_its_optional_sets(update):
    update(wrong("a", normal=80, nan=70))
    update(wrong("a", normal=80), widen=True)
    text = update(wrong("b", normal=30)).read_text()
    assert "faults: b\n" in text and "sets: nan? normal | snr: nan=70 normal=30\n" in text


@pytest.mark.parametrize("widen", [False, True])
def test_an_older_format_is_not_gated_on_snrs_until_an_update(update, change, widen):
    path = update(wrong(normal=0))
    path.write_text(path.read_text().replace("format: 8", "format: 6"))
    assert not change(wrong(normal=87)) and not change(wrong(normal=-30))
    update(wrong(normal=87), widen=widen)
    assert change(wrong(normal=-30)) == "the SNR of normal fell from 87 dB to 0 dB or less"


def test_folded_samples_share_the_least(update):
    pairs = enumerate([(80, 50), (41, 3), (66, 50)])
    results = [wrong(case=f"s/x[sample={n}]", normal=a, nan=b) for n, (a, b) in pairs]
    text = update(*results, wrong(normal=99, nan=50)).read_text()
    assert "  s/x[sample={0..2}] | sets: nan normal | snr: normal=41\n" in text
    assert "  s/a | sets: nan normal | snr: nan=50 normal=99\n" in text
    assert update(*results, cases=["s/a"]).read_text() == text


@pytest.mark.parametrize("at", [HERE, *OTHERS])
@pytest.mark.parametrize(
    ("before", "now", "reason"),
    [
        ("a", "a", None),
        ("ab", "a", None),
        ("", "a", None),
        ("a", None, None),
        ("a", "b", "it is now put down to b"),
        ("a", "ab", "it is now put down to b"),
        ("a", "", "no known fault explains it now"),
    ],
)
def test_the_cause_must_be_among_the_recorded_ones(update, change, before, now, reason, at):
    update(wrong(before))
    assert change(wrong(now), at) == reason
    update(wrong(now), at=at)
    assert not change(wrong(now), at)


def test_a_recorded_fault_covers_what_was_split_from_it(update, change):
    half = wrong("b")
    half.faults_split_from = {"b": "a"}
    update(wrong("c"))
    assert change(half) == "it is now put down to b"
    update(wrong("a"))
    assert not change(half)
    assert "faults: b\n" in update(half).read_text()


def test_widening_allows_each_cause_and_no_other(update, change):
    update(wrong("a"))
    text = update(wrong("b"), widen=True).read_text()
    assert [bool(change(wrong(f))) for f in ("a", "b", "ab", "c", "")] == [0, 0, 0, 1, 1]
    assert update(wrong("a")).read_text() == text
    update(wrong(""), widen=True)
    assert [bool(change(wrong(f))) for f in ("a", "b", "c", "")] == [0, 0, 1, 0]
    assert update(wrong("c")).read_text().count("s/a") == 1


def test_the_faults_of_all_of_a_cases_entries_count(update, change):
    update(wrong("a"))
    update(replace(wrong("b"), result=Outcome.CRASH), widen=True)
    assert not change(wrong("b")) and change(wrong("c"))


@pytest.mark.parametrize("widen", [False, True])
@pytest.mark.parametrize("at", OTHER_KERNELS)
def test_other_kernels_are_gated_once_they_are_recorded(update, change, at, widen):
    update(wrong("a", normal=87))
    assert not change(wrong("b", normal=-30), at)
    update(wrong("a", normal=87), at=at, widen=widen)
    assert change(wrong("b", normal=87), at) and change(wrong("a", normal=77), at)


def test_an_overlay_holds_only_what_the_gate_would_tell_apart(update):
    update(wrong("a", normal=87), wrong("a", case="s/b", normal=87))
    overlay = update(wrong("a", normal=83), wrong("a", case="s/b", normal=60), at=SEED)
    assert list(baseline.read(overlay).entries) == ["s/b"]


def test_an_snr_that_an_overlay_inherits_keeps_its_wider_margin(update, change):
    cases, newer = ["s/a", "s/b"], replace(SEED, executorch="1.7.0")
    update(wrong(normal=30), wrong(case="s/b"))
    update(wrong(normal=87), at=SEED, cases=cases)
    update(wrong(case="s/b"), at=newer, cases=cases)
    assert not change(wrong(normal=68), newer) and change(wrong(normal=67), newer)
