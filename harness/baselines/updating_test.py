"""Updates that overlap, that cover only part of a tier, or that meet a user's comments."""

import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate
from etconform.harness.case import as_written
from etconform.harness.errors import UsageError
from etconform.harness.result import Blame, GateStatus, Outcome, Result, Stage
from etconform.harness.tier import Tier

HERE = Environment("1.6.0", "linux-x86_64", "python", "0")
TIERS = {"s/a": Tier.SMOKE, "s/b": Tier.CORE, "s/c": Tier.CORE, "s/d": Tier.FULL, "s/e": Tier.FULL}
SHIPPED = sorted(Path(__file__).absolute().parents[2].glob("backends/*/baselines/*.txt"))


def right(name):
    return Result(f"s/{name}", "f", result=Outcome.SUCCESS, stage=Stage.COMPARE)


def undelegated(name):
    return replace(right(name), result=Outcome.SUCCESS_UNDELEGATED)


def wrong(name, signature="wrong"):
    outcome = Outcome.OUTPUT_MISMATCH_FAIL
    return replace(right(name), result=outcome, blame=Blame.BACKEND, signature=signature)


@pytest.fixture
def gate(tmp_path):
    def gate(*results, environment=HERE):
        made = Gate("s.f", [tmp_path], environment, delegates=True)
        for result in results:
            made.record(result)
        return made

    return gate


@pytest.fixture
def update(gate):
    return lambda *results, widen=False, **more: gate(*results, **more).rewrite(TIERS, widen)


@pytest.fixture
def status(gate):
    return lambda result, **more: gate(**more).judge(result, TIERS[result.case])[0]


def test_updates_at_once_lose_nothing(gate, tmp_path):
    tiers = {f"s/{n}": Tier.FULL for n in range(16)}
    gates, together = [gate(wrong(n)) for n in range(16)], threading.Barrier(16)

    def rewrite(one):
        together.wait()
        return one.rewrite(tiers, widen=False)

    with ThreadPoolExecutor(16) as pool:
        [path] = set(pool.map(rewrite, gates))
    assert (baseline.read(path).tier, set(baseline.read(path).entries)) == (Tier.FULL, set(tiers))
    assert list(tmp_path.iterdir()) == [path]


def test_a_slower_update_does_not_lower_the_tier(gate, update):
    update(right("a"))
    slower = gate(wrong("a"))
    update(right("a"), wrong("b"), right("c"))
    found = baseline.read(slower.rewrite(TIERS, widen=False))
    assert (found.tier, list(found.entries)) == (Tier.CORE, ["s/a", "s/b"])


def test_two_fuzzers_keep_each_others_findings(gate):
    for one, case in [(gate(wrong(name)), f"s/{name}") for name in "ab"]:
        path = one.rewrite({case: Tier.FULL}, widen=False)
    assert list(baseline.read(path).entries) == ["s/a", "s/b"]


@pytest.mark.parametrize("widen", [False, True])
def test_cases_beyond_the_tier_are_recorded_and_gated(gate, update, status, widen):
    update(right("a"))
    text = update(wrong("b"), right("d"), widen=widen).read_text()
    assert "tier: smoke\n" in text and gate().tier == Tier.SMOKE
    assert (status(wrong("b")), status(right("b"))) == (GateStatus.AS_EXPECTED, GateStatus.FIXED)
    assert (status(wrong("d")), status(wrong("c"))) == (GateStatus.NEW_FAILURE, GateStatus.UNGATED)


@pytest.mark.parametrize("number", [1, 2])
def test_what_an_old_format_lists_beyond_its_tier_never_comes_to_count(update, status, number):
    path = update(right("a"))
    path.write_text(update(wrong("d")).read_text().replace("format: 8", f"format: {number}"))
    for _ in range(2):
        assert status(wrong("d")) == status(wrong("d", "other")) == GateStatus.UNGATED
        assert status(right("d")) == GateStatus.AS_EXPECTED
        assert "format: 8\n" in update(wrong("a")).read_text()


def test_a_write_that_fails_leaves_the_old_file(update, monkeypatch, tmp_path):
    before = (path := update(wrong("a"))).read_text()

    def half_written(draft, text, **_):
        draft.write_bytes(text[:20].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", half_written)
    with pytest.raises(UsageError, match="No space left"):
        update(right("a"))
    assert (path.read_text(), list(tmp_path.iterdir())) == (before, [path])


def test_a_filtered_first_update_claims_only_what_ran(gate, update, status):
    assert "tier: part of full\n" in update(right("d")).read_text()
    assert gate().tier == Tier.FULL and "only part of the full tier" in gate().notice()
    assert status(undelegated("d")) == GateStatus.LOST_DELEGATION
    assert status(undelegated("b")) == GateStatus.AS_EXPECTED
    assert "tier: smoke, part of full\n" in update(right("a")).read_text()
    assert status(wrong("b")) == status(wrong("e")) == GateStatus.FAILED


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_shards_end_as_the_whole_run_does(update, order):
    results = [right("a"), wrong("b"), right("c"), undelegated("d"), right("e")]
    whole = (path := update(*results)).read_text()
    path.unlink()
    for index in order:
        update(*results[index::3])
    assert path.read_text() == whole and "format: 8\n" in whole and "tier: full\n" in whole


def test_an_overlay_records_cases_beyond_its_tier_by_itself(update, status):
    other = replace(HERE, seed="1")
    update(right("a"), right("d"))
    update(wrong("b"), environment=other)
    update(*map(right, "abcde"))
    assert status(right("b"), environment=other) == GateStatus.FIXED
    assert status(wrong("d"), environment=other) == GateStatus.NEW_FAILURE


def test_a_broken_case_is_named_and_leaves_its_tier_open(gate):
    writer = gate(right("a"), right("b"), replace(wrong("c"), blame=None))
    assert baseline.read(writer.rewrite(TIERS, widen=False)).tier == Tier.SMOKE
    assert writer.unrecorded() == ["s/c"]


def test_comments_stay_with_their_lines(update):
    path = update(right("a"), wrong("b"), wrong("c"), wrong("d", "other"), right("e"))
    text = "# Ours.\n" + path.read_text() + "\n# The end.\n"
    for line, comment in {
        "seed: 0": "# Why this seed.",
        "OUTPUT_MISMATCH_FAIL | compare | backend | wrong": "# Reported.\n# Twice.",
        "  s/c": "  # Only on AMD.",
        "  s/d": "  # Soon mended.",
    }.items():
        text = text.replace(line, f"{comment}\n{line}")
    path.write_text(text)
    assert update(wrong("b")).read_text() == text
    text = update(wrong("a"), wrong("c", "changed"), right("d")).read_text()
    assert text.startswith("# Ours.\n# An etconform") and "# Why this seed.\nseed" in text
    assert text.partition("tier: full\n")[2].splitlines() == [
        "",
        "OUTPUT_MISMATCH_FAIL | compare | backend | changed",
        "  # Only on AMD.",
        "  s/c",
        "",
        "# Reported.",
        "# Twice.",
        "OUTPUT_MISMATCH_FAIL | compare | backend | wrong",
        "  s/a",
        "  s/b",
        "",
        "# The end.",
        "  # Soon mended.",
        "# That stood above: s/d",
    ]
    assert update(wrong("b")).read_text() == text


def test_a_comment_follows_folded_samples(gate):
    tiers = {f"s/x[sample={n}]": Tier.FULL for n in range(4)}
    path = gate(*(wrong(case[2:]) for case in tiers)).rewrite(tiers, widen=False)
    path.write_text(path.read_text().replace("  s/x", "# Odd.\n  s/x"))
    gate(right("x[sample=0]")).rewrite(tiers, widen=False)
    assert path.read_text().endswith("# Odd.\n  s/x[sample={1..3}]\n")


def test_shipped_baselines_are_rewritten_as_they_are(tmp_path):
    assert SHIPPED
    for path in SHIPPED:
        shipped, name = baseline.read(path), path.stem.partition("@")[0]
        folders = [tmp_path, path.parent]
        gate = Gate(name, folders, shipped.environment, delegates=True, packages=shipped.packages)
        tiers = dict.fromkeys(gate.strays(()), shipped.tier or Tier.SMOKE)
        written = [case for case in shipped.entries if not as_written(case)[1]]
        if "@" not in path.stem and any(shipped.entries[c] == baseline.CLEAN for c in written):
            # It lists passes, so it has some cases of a tier, and lacks others.
            part = shipped.begun or Tier.FULL
            tiers = dict.fromkeys(tiers, part)
            tiers["unrecorded"] = Tier.SMOKE if shipped.tier is None else Tier(shipped.tier + 1)
        expected = re.sub(r"(?m)^format: \d$", "format: 8", path.read_text())
        assert gate.rewrite(tiers, widen=False).read_text() == expected, path


def test_another_version_of_a_vendors_package_is_named(tmp_path):
    def gate(version):
        return Gate("s.f", [tmp_path], HERE, delegates=True, packages={"sdk": version})

    first = gate("1.0")
    for name in "abcde":
        first.record(right(name))
    first.rewrite(TIERS, False)
    assert baseline.read(tmp_path / "s.f.txt").packages == {"sdk": "1.0"}
    assert gate("1.0").notice() is None
    assert "made with sdk 1.0, not 2.0" in gate("2.0").notice()
