"""The `reduce` command. `buried_faults_test.py` gives it larger models."""

from pathlib import Path

import pytest

PLUGIN = Path(__file__).absolute().with_name("testdata") / "faulty_flows.py"
FAULTY = (f"--plugin={PLUGIN}", "-l", "faulty")


def test_a_shrunk_case_fails_as_the_case_did(etconform):
    ran = etconform("reduce", "operators/tanh", *FAULTY, "-j1")
    assert ran.status == 0 and "The time ran out" not in ran.output, ran.output
    checked = etconform("check", "repro.py", *FAULTY, "--results=r.jsonl")
    assert checked.status == 1
    assert checked.results()["repro"]["result"] == "OUTPUT_MISMATCH_FAIL"


def test_a_case_id_shrinks_and_time_is_kept(etconform):
    ran = etconform("reduce", "operators/tanh", *FAULTY, "--minutes=0.001")
    assert ran.status == 0 and "The time ran out" in ran.output, ran.output
    assert "aten.tanh.default" in Path("repro.py").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["operators/add", "-l", "xnnpack"], "the case passes on xnnpack"),
        (["operators/addd", "-l", "xnnpack"], "Did you mean 'operators/add'"),
        (["operators/add"], "name one flow"),
        (["absent.py", "-l", "portable"], "does not exist"),
        (["repro.py", "-l", "portable"], "uses it for something else"),
        (["operators/add", "-l", "xnnpack", "-o", "no/such.py"], "cannot write"),
    ],
)
def test_with_nothing_to_shrink_it_says_why_and_writes_nothing(etconform, words, message):
    Path("repro.py").write_text("mine")
    ran = etconform("reduce", "-o", "repro.py", *words)
    assert ran.status == 2 and message in ran.output and "Traceback" not in ran.output
    assert Path("repro.py").read_text() == "mine"
