from etconform.harness.result import Outcome, Result
from etconform.harness.triage import causes

WRONG = Outcome.OUTPUT_MISMATCH_FAIL


def result(family, fails_on=(), **params):
    sets = {name: WRONG.name if name in fails_on else "SUCCESS" for name in ("normal", "nan")}
    case = f"s/{family}" + (f"[{params}]" if params else "")
    return Result(case, "f", params, WRONG if fails_on else Outcome.SUCCESS, input_sets=sets)


def found(results):
    failures = [own for own in results if own.result.failed]
    return {
        str(c.trait): [f.base_name for f in c.failures] for c in causes.by_trait(failures, results)
    }


def test_a_parameter_is_the_cause_only_where_its_family_passes_without():
    results = [result(family) for family in "abc"] + [result("d", ["normal"])]
    results += [result(family, ["normal"], dtype="float64") for family in "abcd"]
    assert found(results) == {"dtype=float64": ["s/a", "s/b", "s/c"]}


def test_an_input_set_is_the_cause_if_most_cases_fail_on_it_alone():
    failing = [result(family, ["nan"]) for family in "abc"]
    assert found(failing) == {'the "nan" inputs': ["s/a", "s/b", "s/c"]}
    assert found(failing + [result(family) for family in "wxyz"]) == {}


def parts(results):
    whole = causes.Cause([own for own in results if own.result.failed], "", operators=["conv"])
    return {str(part.trait): len(part.failures) for part in causes.divided(whole, results)}


def test_a_parameter_that_divides_an_operators_failures_splits_them():
    passes = [result("conv", stride=str(n)) for n in range(6)]
    grouped = [result("conv", ["normal"], groups=n) for n in "24"]
    laid_out = [result("conv", ["normal"], layout="last", stride=n) for n in "012"]
    assert parts(passes + grouped + laid_out) == {"layout=last": 3, "groups=2 or 4": 2}
    other = [result("conv", ["normal"], bias="none")]
    assert parts(passes + grouped + other) == {"groups=2 or 4": 2, "None": 1}
    assert parts(passes + grouped) == {"None": 2}
    # An operator that is mostly wrong has one fault, whatever its parameters.
    assert parts(passes[:1] + grouped + laid_out) == {"None": 5}
