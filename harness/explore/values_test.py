import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness.explore.roles import Role
from etconform.harness.explore.values import Input, Request, Style

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
any_call = given(st.integers(1, 40), st.sampled_from(Style), st.integers(0, 99))


def draw(example, length, style, seed, role=None, position=None, keeps_range=False):
    generator = torch.Generator().manual_seed(seed)
    request = Request(style, generator, position, {5: length}, keeps_range)
    made = Input([example], role or Role(), position is not None)
    shape = [length if size == 5 else size for size in example.shape]
    drawn = made.draw(shape, request)
    assert (drawn.dtype, list(drawn.shape)) == (example.dtype, shape)
    return drawn


@seeded
@any_call
def test_floats_keep_their_range(length, style, seed):
    drawn = draw(torch.tensor([[0.5, 2.25, 1.0, 7.5, 0.75]]), length, style, seed)
    assert drawn.min() >= 0.5 and drawn.max() <= 7.5


@seeded
@given(st.integers(1, 40), st.integers(0, 99))
def test_a_positive_column_stays_positive(length, seed):
    example = torch.tensor([[1.5, -2.0], [0.2, 3.0], [4.0, -1.0], [0.1, 0.5], [2.0, -3.0]])
    assert (draw(example, length, Style.FRESH, seed)[:, 0] > 0).all()


@seeded
@any_call
def test_ids_stay_in_their_table(length, style, seed):
    drawn = draw(torch.tensor([[3, 9, 0, 0, 0]]), length, style, seed, Role(rows=10))
    assert drawn.min() >= 0 and drawn.max() < 10


@pytest.mark.parametrize(
    "row", [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1] * 5, [0.0, 0.0, 0.0, -1e9, -1e9]]
)
@seeded
@any_call
def test_a_mask_stays_a_mask_and_hides_no_whole_row(row, length, style, seed):
    drawn = draw(torch.tensor([row]), length, style, seed)
    assert set(drawn.flatten().tolist()) <= {*row, 0} and max(row) in drawn


@seeded
@any_call
def test_lengths_follow_their_dimension(length, style, seed):
    drawn = draw(torch.tensor([5, 3]), length, style, seed)
    assert drawn[0] == length and 1 <= drawn[1] <= length


@seeded
@any_call
def test_writes_go_to_distinct_places(length, style, seed):
    drawn = draw(torch.tensor([4, 0, 2, 1, 3]), length, style, seed, Role(places_writes=True))
    assert len(drawn.unique()) == length


def test_positions_go_on_and_then_start_again():
    goes_on, again = (
        draw(torch.arange(5), 3, style, 0, position=5) for style in (Style.FRESH, Style.NEAR)
    )
    assert (goes_on.tolist(), again.tolist()) == ([5, 6, 7], [0, 1, 2])


def test_zeros_are_replaced_unless_a_calibration_knows_only_them():
    assert draw(torch.zeros(5), 5, Style.FRESH, 0).min() > 0
    assert not draw(torch.zeros(5), 5, Style.FRESH, 0, keeps_range=True).any()
