import pytest

from etconform.harness import costs
from etconform.harness.costs import Amount
from etconform.harness.stats import Figure, Share


def grown(was, now):
    return [text for _, text in costs.growth({Figure.BYTES: was}, {Figure.BYTES: now})]


@pytest.mark.parametrize(
    ("was", "now", "fails"), [(100, 110, 1), (100, 109, 0), (0, 1, 1), (0, 0, 0), (100, 10, 0)]
)
def test_a_tenth_is_growth(was, now, fails):
    assert len(grown(Amount(was), Amount(now))) == fails


def test_it_names_what_grew_and_not_what_is_largest():
    was = Amount(1000, [Share("stem:conv", 900), Share("head:conv", 50)])
    now = Amount(1300, [Share("stem:conv", 900, "m.py:3"), Share("neck:conv", 320, "m.py:4")])
    assert grown(was, now)[0].endswith("most at conv in neck (m.py:4)")


def test_a_figure_that_is_lost_is_no_pass():
    was = {Figure.BYTES: Amount(1), Figure.ARITHMETIC_INSIDE: Amount(1)}
    assert "no longer be counted" in str(list(costs.growth(was, {Figure.BYTES: Amount(1)})))
