from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness.diagnose.search import fewest


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 199), min_size=1, max_size=4), st.integers(1, 4))
def test_it_finds_exactly_the_culprits_in_few_rounds(culprits, width):
    rounds = []

    def cures(sets):
        rounds.append(sets)
        return [culprits <= set(own) for own in sets]

    assert fewest(range(200), cures, width) == sorted(culprits)
    assert len(rounds) <= 9 * len(culprits)


def test_of_two_cures_it_takes_the_earlier():
    assert fewest("abcd", lambda sets: ["b" in own or "d" in own for own in sets]) == ["b"]
