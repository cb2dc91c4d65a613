import math

from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness.diagnose import driver, search
from etconform.harness.settings import Settings


def conclusion(diagnosis):
    return driver.drive(diagnosis, Settings())


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 199), min_size=1, max_size=4), st.integers(1, 4))
def test_it_finds_exactly_the_culprits_in_few_rounds(culprits, width):
    tries = []

    def suffice(some):
        tries.append(some)
        return culprits <= set(some)

    assert conclusion(search.fewest(range(200), search.plain(suffice), width)) == sorted(culprits)
    rounds = 1 + math.ceil(math.log(200, width + 1))
    assert len(tries) <= width * rounds * len(culprits)


def test_of_two_sets_that_suffice_it_takes_the_earlier():
    either = search.plain(lambda some: "b" in some or "d" in some)
    assert conclusion(search.fewest("abcd", either)) == ["b"]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 20), st.sets(st.integers(0, 19)), st.lists(st.integers(-1, 20), max_size=2))
def test_a_boundary_is_found_past_the_tests_that_cannot_be_made(edge, unknown, hints):
    holds = search.plain(lambda n: None if n in unknown else n >= edge)
    wanted = next((n for n in range(edge, 20) if n not in unknown), 20)
    assert conclusion(search.boundary(20, holds, hints=hints)) == wanted


def test_the_first_is_the_same_however_many_are_tried_at_once():
    odd = search.plain(lambda n: n % 2 == 1)
    assert {conclusion(search.first([2, 4, 7, 9], odd, width)) for width in (1, 2, 4)} == {7}


def test_pruning_drops_in_order():
    enough = search.plain(lambda fewer, dropped: len(fewer) >= 2)
    assert conclusion(search.pruned("abcd", enough, "dbac")) == ["a", "c"]
