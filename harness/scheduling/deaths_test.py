import pytest

from etconform.harness.evidence import Attempt
from etconform.harness.result import Blame, Check, Result, Stage
from etconform.harness.scheduling import deaths
from etconform.harness.stats import ModelStats
from etconform.harness.workers.child import Death

ABORT, LATE = Death("killed", "SIGABRT"), Death("timed out", "SIGKILL", timed_out=True)


@pytest.mark.parametrize(
    ("death", "check", "stage", "blame", "words"),
    [
        (ABORT, Check.OUTPUTS, Stage.RUN, Blame.BACKEND, "killed in run"),
        (ABORT, Check.STATE, Stage.RUN, Blame.PIPELINE, "never initialised"),
        (LATE, Check.SEGMENTS, Stage.RUN, Blame.BACKEND, "Raise --timeout"),
        (LATE, Check.SEGMENTS, Stage.REFERENCE, None, "computing error budgets"),
    ],
)
def test_the_blame_follows_what_it_was_at_work_on(death, check, stage, blame, words):
    facts = Result("m", "flow", model=ModelStats(), partitions=["XnnpackBackend"])
    deaths.add(death, "", attempt := Attempt(facts, True, check=check, stage=stage))
    [failure] = attempt.failures
    assert failure.blame == blame and words in failure.message
