import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etconform.harness.result import Outcome, Result
from etconform.harness.stats import OutputStats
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
        rules = (rule for rule in support.rules(results) if rule.support != "right")
        return [(rule.text, rule.cases) for rule in rules]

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
        ("wrong when dim is 0 and dtype is float16", 1),
        ("wrong when dim is 0 and dtype is float32", 1),
        ("right, on the portable kernel when dtype is int8", 3),
    ]


def test_no_rule_is_made_up(measured):
    assert measured(lambda dim: None, dim="0 1") == []
    assert measured(lambda dim: ALONE, dim="0 1") == [
        ("right, on the portable kernel in every case", 2)
    ]
    assert measured(lambda dtype, sample: sample == "1" and WRONG, dtype="int8", sample="0 1") == [
        ("wrong in some cases, which no one or two parameters set apart", 1)
    ]


def test_a_fault_on_special_values_says_so(result):
    sets = {"normal": "SUCCESS", "nan": WRONG.name}
    results = [result("exp"), result("exp", WRONG, {"dtype": "float16"}, input_sets=sets)]
    rule, _ = support.rules(results)
    assert rule.text == "wrong on the inputs nan when dtype is float16"


def test_the_default_dtype_is_named(result):
    results = [result(forms={"aten::add": ["delegated float32 2"]})]
    results += [result("add", ALONE, {"dtype": dtype}) for dtype in ("int8", "float16")]
    assert support.rules(results)[-1].text == "right when dtype is float32"


def meets(params, condition):
    """Reads a condition as a person would."""
    if found := re.fullmatch(r"(\w+) is not (.*) \(.* tried\)", condition):
        return params.get(found[1], "the default") not in found[2].split(" or ")
    parts = (part.split(" is ") for part in condition.split(" and "))
    return all(params.get(name, "the default") in values.split(" or ") for name, values in parts)


PARAMS = st.dictionaries(st.sampled_from("abc"), st.sampled_from("123"))
ENDS = st.tuples(
    st.sampled_from([Outcome.SUCCESS, ALONE, WRONG, Outcome.SKIPPED, Outcome.LOWER_FAIL]),
    st.sampled_from(["normal", "nan", "inf"]),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.tuples(PARAMS, ENDS), min_size=1, max_size=14, unique_by=lambda c: str(c[0])))
def test_a_rule_holds_for_every_case_that_it_covers(cases):
    results = [
        Result(
            f"s/op[{n}]" if params else "s/op", "f", params, outcome,
            input_sets={"normal": "SUCCESS", on: outcome.name},
            outputs=[OutputStats(weak=on == "inf")],
        )
        for n, (params, (outcome, on)) in enumerate(cases)
    ]  # fmt: skip
    rules = support.rules(results)
    assert {id(r) for rule in rules for r in rule.members} == set(map(id, results))
    for rule in rules:
        claim, how, rest = re.split(r" (when|unless|in every|in some|in other) ", rule.text)
        covered = {
            "when": lambda r, c=rest: meets(r.params, c),
            "unless": lambda r, c=rest: not any(meets(r.params, part) for part in c.split(", or ")),
            "in every": lambda r: True,
        }.get(how, rule.members.__contains__)
        members = list(filter(covered, results))
        assert len(members) == rule.cases, rule.text
        what, *sets = re.split(" on (?:some of )?the inputs ", claim)
        for result in members:
            assert support.answer(result) == what, rule.text
            assert not sets or result.failing_sets.keys() <= set(sets[0].split(", ")), rule.text
