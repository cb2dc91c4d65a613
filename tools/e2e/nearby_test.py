"""A backend that takes an operator only in some form is tested in that form."""

from pathlib import Path

import pytest

# It takes `relu` only with a batch of one, and gets that wrong at a width of 5. It claims `tanh`.
PLUGIN = """
from executorch.backends.xnnpack.partition.config.generic_node_configs import AddConfig, ReLUConfig
from etconform.backends.xnnpack.flows import partitioners
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class Choosy(ReLUConfig):
    def check_constraints(self, node, program):
        return node.meta["val"].shape[0] == 1

class Runtime(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        return lambda name, inputs: [o + (o.shape == (1, 5)) for o in loaded(name, inputs)]

FLOWS = [
    Flow(
        "choosy",
        lambda: partitioners(configs=[Choosy, AddConfig]),
        executor=Runtime(),
        operators=lambda: ["aten.relu.default", "aten::tanh"],
    )
]
SUITES = {"own": "own_cases"}
"""
SUITE = """
import torch
from etconform.authoring import POSITIVE, Case, cases, tensor

@cases(width=[4, 5])
@cases(width=[4], batch=["empty"])
def relu(width):
    return Case(lambda x: (x + x).relu(), [tensor((2, width), values=POSITIVE)], styles=[])

# In a batch of one it grows, which no backend can be blamed for.
@cases()
def relu_resized():
    resized = lambda x: x.clone().resize_(2, 3).relu()
    return Case(resized, [tensor((2, 3), values=POSITIVE)], styles=[])

@cases()
def cumsum():
    return Case(lambda x: (x + x).cumsum(0), [tensor((2, 3), values=POSITIVE)], styles=[])
"""
FLOW = ("--plugin=plugin.py", "-l", "choosy")
RUN = ("run", "own", *FLOW, "--results=r.jsonl", "--faults=off", "-j1")
RIGHT, WRONG = (f"own/relu[in_form=batch_one,width={width}]" for width in (4, 5))
BASELINE = Path("baselines/own.choosy.txt")


@pytest.fixture(autouse=True)
def files(etconform):
    Path("plugin.py").write_text(PLUGIN)
    Path("own_cases.py").write_text(SUITE)


def outcomes(ran):
    return {case: record["result"] for case, record in ran.results().items()}


def test_a_declined_family_is_tested_in_a_form_that_is_taken(etconform):
    ran = etconform(*RUN)
    assert ran.status == 1 and "Added 2 cases, for 1 family" in ran.output, ran.output
    found = outcomes(ran)
    assert (found.pop(RIGHT), found.pop(WRONG)) == ("SUCCESS", "OUTPUT_MISMATCH_FAIL")
    # The backend took the `add` of each, and no case is about that.
    assert len(found) == 5 and set(found.values()) == {"SUCCESS_UNDELEGATED"}


def test_a_baseline_holds_the_added_cases_and_saves_the_search(etconform):
    assert etconform(*RUN, "--update_baseline").status == 0
    assert f"SUCCESS\n  {RIGHT}\n" in BASELINE.read_text()
    ran = etconform(*RUN)
    assert ran.status == 0 and "Seeing which" not in ran.output
    assert {RIGHT, WRONG} <= outcomes(ran).keys()
    Path("plugin.py").write_text(PLUGIN.replace("shape[0] == 1", "shape[0] == 7"))
    assert (
        etconform(*RUN, "-f", "in_form.*width=4").results()[RIGHT]["standing"] == "lost delegation"
    )


def test_an_update_of_one_case_records_its_forms_too(etconform):
    assert etconform(*RUN, "--update_baseline", "-f", r"^own/relu\[width=5]$").status == 0
    assert WRONG in BASELINE.read_text() and RIGHT not in BASELINE.read_text()


def test_results_serve_for_a_baseline_and_for_triage(etconform):
    etconform(*RUN)
    assert etconform("baseline", "r.jsonl", "--plugin=plugin.py").status == 0
    ran = etconform("triage", "r.jsonl", "--plugin=plugin.py", "-o", "causes", "--minutes=0.001")
    assert "1 unexplained, with 1 cause" in ran.output, ran.output
    etconform(*RUN, "-f", "cumsum")
    assert etconform("baseline", "r.jsonl", "--plugin=plugin.py").status == 0
    assert RIGHT in BASELINE.read_text() and WRONG in BASELINE.read_text()


def test_a_search_can_be_asked_for_and_refused(etconform):
    assert etconform(*RUN, "--update_baseline", "--forms=off").status == 0
    assert "in_form" not in BASELINE.read_text()
    # Older baselines count any delegated operator.
    BASELINE.write_text(BASELINE.read_text().replace("SUCCESS_UNDELEGATED", "SUCCESS"))
    assert etconform(*RUN).status == 0
    ran = etconform(*RUN, "--forms=search")
    assert ran.status == 1 and ran.results()[RIGHT]["standing"] == "as expected"


def test_an_added_case_is_found_by_its_id(etconform):
    ran = etconform(*RUN, "-f", f"^{WRONG}$".replace("[", r"\[").replace("]", r"\]"))
    assert outcomes(ran) == {WRONG: "OUTPUT_MISMATCH_FAIL"} and "Seeing which" not in ran.output
    assert etconform("compare", WRONG, *FLOW).status == 1
    assert "unknown case" in etconform("compare", WRONG.replace("_one", "_two"), *FLOW).output


def test_a_failure_to_lower_that_the_run_does_not_meet_is_still_told(etconform):
    def lowering_fails(when, *flags):
        guard = f"assert not ({when}), 'planted'\n        return node"
        Path("plugin.py").write_text(PLUGIN.replace("return node", guard))
        return etconform(*RUN, *flags)

    ran = lowering_fails("len(program.graph_signature.user_inputs) > 1", "-f", "width=4")
    assert ran.status == 1 and "in the search for other forms: AssertionError" in ran.output
    assert all(outcome.startswith("SUCCESS") for outcome in outcomes(ran).values())
    ran = lowering_fails("node.meta['val'].shape == (1, 5)", "-f", "width=4")
    assert f"NOT RUN  {WRONG}  choosy  failed to lower" in ran.output, ran.output


def test_a_run_ends_with_what_is_claimed_and_untested(etconform):
    few = "dict.fromkeys(c.id for c in named_cases() if not c.id.startswith('operators/relu'))"
    imports = "from etconform.suites.operators import named_cases"
    Path("plugin.py").write_text(imports + PLUGIN.replace("executor=", f"cases={few}, executor="))
    ran = etconform("run", *FLOW, "--faults=off", "--lower_only", "-j1")
    assert ran.output.endswith("1 operator that no case of this run got it to take.\n  tanh\n")
