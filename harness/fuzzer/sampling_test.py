import random
from collections import Counter

from etconform.harness.fuzzer.sampling import Sampler


def test_each_operator_has_a_turn_and_then_those_that_reach_more_have_most():
    sampler, chooser, taken = Sampler(4), random.Random(0), []
    for _ in range(400):
        taken.append(pair := sampler.next(chooser))
        operator, turn = pair
        # Only the last goes on reaching new branches, and the one before is delegated too.
        arcs = {("file", operator, turn if operator == 3 else 0)} if operator > 1 else set()
        sampler.note(operator, arcs, is_delegated=operator > 1)
    assert taken[:4] == [(0, 0), (1, 0), (2, 0), (3, 0)] and len(set(taken)) == len(taken)
    turns = Counter(operator for operator, _ in taken)
    assert turns[3] > 5 * turns[2] > 10 * turns[0] > 10
