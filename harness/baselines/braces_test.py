import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness.baselines.braces import contract, expand

IDS = st.builds(
    "s/{}[{}sample={}]".format,
    st.sampled_from(["abs", "add.Tensor"]),
    st.sampled_from(["", "dtype=int8,", "dtype=bool,"]),
    st.integers(0, 12),
)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.sets(IDS))
def test_unfolding_gives_each_id_back_once(ids):
    assert sorted(case for line in contract(ids) for case in expand(line)) == sorted(ids)


def test_samples_fold_and_written_cases_do_not():
    samples = [f"s/a[dtype={d},sample={n}]" for d in ("int8", "bool") for n in (0, 1, 2, 7)]
    written = ["s/b[dtype=bool]", "s/b[dtype=int8]"]
    assert contract(samples + written) == ["s/a[dtype={bool,int8},sample={0..2,7}]", *written]


@pytest.mark.parametrize("braces", ["{1", "{}", "{3..1}", "{0..999999999}", "{0..999}{0..999}"])
def test_bad_braces_are_refused(braces):
    with pytest.raises(ValueError, match=r"brace|value|at most"):
        expand(f"s/a[sample={braces}]")
