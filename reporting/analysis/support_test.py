import pytest

from etconform.harness.result import Outcome
from etconform.reporting.analysis import support

WRONG, ALONE = Outcome.OUTPUT_MISMATCH_FAIL, Outcome.SUCCESS_UNDELEGATED


@pytest.fixture
def measured(result):
    """The rules of an operator with a case for each combination, and `fault` as its backend."""

    def measured(fault, **axes):
        rows = [{}]
        for name, values in axes.items():
            rows = [{**row, name: value} for row in rows for value in values.split()]
        results = [result("addmm", fault(**row) or Outcome.SUCCESS, row) for row in rows]
        return [(rule.text, rule.cases) for rule in support.rules(results)]

    return measured


def test_one_parameter(measured):
    found = measured(lambda alpha, beta: alpha != "1" and WRONG, alpha="1 2 -1", beta="0 1")
    assert found == [("wrong when alpha is not 1 (-1, 2 tried)", 4)]


def test_two_parameters_together(measured):
    found = measured(lambda a, b: (a, b) == ("2", "y") and Outcome.CRASH, a="1 2", b="x y")
    assert found == [("crashes when a is 2 and b is y", 1)]


def test_the_exception_is_named_where_that_is_shorter(measured):
    found = measured(lambda a, b: (a, b) != ("2", "y") and WRONG, a="1 2", b="x y")
    assert found == [("wrong unless a is 2 and b is y", 3)]


def test_faults_and_delegation_are_told_apart(measured):
    def fault(dtype, dim):
        return ALONE if dtype == "int8" else dim == "0" and WRONG

    assert measured(fault, dtype="float16 float32 int8", dim="0 1 2") == [
        ("wrong when dim is 0", 2),
        ("not delegated when dtype is int8", 3),
    ]


def test_no_rule_is_made_up(measured):
    assert measured(lambda dim: None, dim="0 1") == []
    assert measured(lambda dim: ALONE, dim="0 1") == [("not delegated in every case", 2)]
    assert measured(lambda dtype, sample: sample == "1" and WRONG, dtype="int8", sample="0 1") == [
        ("wrong in cases that no one or two parameters set apart", 1)
    ]


def test_a_fault_on_special_values_says_so(result):
    sets = {"normal": "SUCCESS", "nan": WRONG.name}
    results = [result("exp"), result("exp", WRONG, {"dtype": "float16"}, input_sets=sets)]
    [rule] = support.rules(results)
    assert rule.text == "wrong on the inputs nan when dtype is float16"
