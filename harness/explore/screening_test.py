import numpy as np
import pytest

from etconform.harness.explore import screening
from etconform.harness.stages.build import FORWARD, InputSet
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Budget, Expected, Output


def passes(got, answer, example, noise, is_quantized):
    nowhere, room = np.zeros(example.shape, bool), 16 * noise
    budget = Budget(example - room, example + room, nowhere, nowhere, nowhere, noise, 3.0)
    answers, examples = (
        {"call": [Expected("float32", answer)]},
        [Expected("float32", example, budget)],
    )
    made = screening.screens(answers, [InputSet("call", ())], {FORWARD: examples}, is_quantized)
    return not compare([Output("float32", got)], made["call"]).mismatches


@pytest.mark.parametrize(("is_quantized", "share"), [(False, 3e-4), (True, 1e-2)])
@pytest.mark.parametrize("rows", [8, 3])
def test_scores_do_not_get_the_room_of_their_boxes(is_quantized, share, rows):
    example = np.random.RandomState(0).uniform(0.5, 1, (8, 5)) * [900, 900, 900, 900, 1]
    answer, given = example[::-1][:rows], (example, share * example, is_quantized)
    assert passes(answer * (1 + share / 1e4), answer, *given)
    assert not passes(answer - [0, 0, 0, 0, 0.5], answer, *given)


def test_a_saturated_element_gets_no_room():
    example = np.random.RandomState(0).normal(0.5, 1, (8, 32)).clip(0)
    answer, given = example[::-1], (example, 0.02 * (example > 0), True)
    assert not passes(np.where(answer > 0, answer, -0.01), answer, *given)
