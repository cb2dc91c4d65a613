import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness import signature
from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import Baseline, Entry, Environment, Finding
from etconform.harness.errors import UsageError
from etconform.harness.result import Outcome, Stage
from etconform.harness.tier import Tier

TEXT = """format: 1
executorch: 1.6.0
platform: linux-x86_64
executor: python
seed: 0
options: none
tier: core

OUTPUT_MISMATCH_FAIL | compare | backend | wrong values from exp
  operators/exp[shape=()] | sets: inf? nan | undelegated: aten::add.Tensor*2 aten::sin

SUCCESS
  operators/exp[shape=()]
"""


def read(folder, data):
    path = folder / "operators.flow.txt"
    path.write_bytes(data)
    return baseline.read(path)


def test_format_1_is_read(tmp_path):
    found = read(tmp_path, TEXT.encode())
    wrong, right = found.entries["operators/exp[shape=()]"]
    assert (found.tier, found.environment.executorch) == (Tier.CORE, "1.6.0")
    assert (wrong.sets, wrong.optional_sets) == ({"nan"}, {"inf"})
    assert wrong.undelegated == (("aten::add.Tensor", 2), ("aten::sin", 1))
    assert right == baseline.CLEAN[0]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", " \n\n").encode(),
        TEXT.replace("  ", "\t").rstrip().encode(),
    ],
)
def test_editors_change_nothing(tmp_path, data):
    assert read(tmp_path, data) == read(tmp_path, TEXT.encode())


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("format: 1", "format: 9", 1),
        ("tier: core", "tier: some", 7),
        ("tier: core", "tier: core, part of some", 7),
        ("seed: 0\n", "", 1),
        ("OUTPUT_MISMATCH_FAIL", "MISMATCH", 9),
        ("| compare ", "", 9),
        ("sets:", "set:", 10),
        ("*2", "*two", 10),
        ("nan |", "nan | snr: nan |", 10),
        ("nan |", "nan | snr: nan=inf |", 10),
        ("nan |", "nan | snr: nan=121 |", 10),
        ("nan |", "nan | company: no |", 10),
        ("\nSUCCESS", "\n<<<<<<< HEAD", 12),
        ("wrong", "wr\udcffng", 9),
    ],
)
def test_damage_names_the_line(tmp_path, old, new, line):
    with pytest.raises(UsageError, match=rf"operators\.flow\.txt:{line}: damaged"):
        read(tmp_path, TEXT.replace(old, new).encode(errors="surrogateescape"))


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(st.text(), max_size=4), st.sampled_from([o for o in Outcome if not o.passed]))
def test_any_error_text_survives_a_round_trip(tmp_path_factory, errors, outcome):
    entries = {
        f"suite/case[n={n}]": (Entry(Finding(outcome, Stage.RUN, signature.of_text(text), "-")),)
        for n, text in enumerate(errors)
    }
    written = Baseline(Environment("1", "p", "e", "0"), Tier.FULL, entries)
    assert read(tmp_path_factory.mktemp("b"), baseline.render(written).encode()) == written
