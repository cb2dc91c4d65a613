from etconform.harness.result import Result, Stage
from etconform.tools.driver import slow_lowering


def test_a_shortcut_that_stepped_aside_is_named_once(capsys):
    slow_lowering.tell_once(Result("replayed", "f", stepped_aside=["of_another_day"]))
    for case in "ab":
        times = {Stage.LOWER: 6.7}
        slow_lowering.tell_once(Result(case, "f", stepped_aside=["cache_patterns"], times=times))
    [line] = capsys.readouterr().err.splitlines()
    assert "cache_patterns" in line
