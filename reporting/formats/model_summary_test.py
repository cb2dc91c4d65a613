from etconform.harness.result import Outcome, Result
from etconform.harness.stats import ModelStats
from etconform.reporting.formats import model_summary


def model(name, share=1.0, **fields):
    stats = ModelStats(delegated_share=share)
    return Result(name, "flow", result=Outcome.SUCCESS, pte_bytes=2500, model=stats, **fields)


def test_of_many_models_those_with_a_warning_are_shown():
    results = [*(model(f"m{n}") for n in range(100)), model("worst", warnings=["Too \x1b[2Jbad."])]
    text = "\n".join(model_summary.lines(results))
    assert len(text.splitlines()) < 50 and "81 more, 0 with a warning" in text
    assert "worst  flow\n  Warning: Too \\x1b[2Jbad." in text


def test_nearly_all_is_not_shown_as_all():
    _, _, row, *_ = model_summary.lines([model("m", share=0.999, partitions=["Npu", "Npu"])])
    assert row.split() == ["m", "flow", "99%", "2", "Npu"]
