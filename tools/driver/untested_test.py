from etconform.harness.result import Blame, Outcome, Result
from etconform.tools.driver.untested import Untested

CLAIMED = {"aten.clone.default", "aten.max.dim", "aten.sin.default", "aten.cos.default"}


def test_an_operator_is_tested_under_any_spelling_and_even_if_it_fails_to_lower():
    untested = Untested("acme", CLAIMED)
    cloned = {"dim_order_ops::_clone_dim_order": 1}
    untested.add(Result("operators/clone", "acme", result=Outcome.SUCCESS, delegated_ops=cloned))
    untested.add(
        Result("operators/max[dim=1]", "acme", result=Outcome.LOWER_FAIL, blame=Blame.BACKEND)
    )
    untested.add(
        Result("operators/sin", "acme", result=Outcome.SKIPPED, delegated_ops={"aten::sin": 1})
    )
    untested.add(Result("operators/cos", "acme", result=Outcome.LOWER_FAIL, blame=Blame.EXPORT))
    assert untested.operators == ["cos", "sin"]
