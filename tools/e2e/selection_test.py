"""Running what matters first, suites of the user's, and baselines from results."""

import json
from pathlib import Path

import pytest

# It delegates `relu` and `tanh`. The files `wrong` and `flaky` name what goes wrong.
PLUGIN = """
import pathlib
from etconform.backends.xnnpack.flows import partitioners
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class Runtime(PythonRuntime):
    def load(self, program):
        loaded, wrong = super().load(program), pathlib.Path("wrong").read_text().split()
        if (flaky := pathlib.Path("flaky")).exists():
            flaky.unlink()
            wrong = ["2", "3", "4"]
        return lambda name, inputs: [o + (str(len(o)) in wrong) for o in loaded(name, inputs)]

FLOWS = [Flow("mine", partitioners, executor=Runtime())]
SUITES = {"own": "own_cases"}
"""
SUITE = """
import torch
from etconform.authoring import POSITIVE, Case, cases, tensor

@cases(size=[2, 3, 4])
def relu(size):
    return Case(torch.relu, [tensor((size,), values=POSITIVE)])

@cases()
def cumsum():
    return Case(lambda x: x.cumsum(0), [tensor((5,), values=POSITIVE)])
"""
RELU = "import torch\ndef model(): return torch.relu\ndef inputs(): return (torch.ones({}),)"
RUN = ("run", "own", "--plugin=plugin.py", "-l", "mine", "--results=r.jsonl", "-j1")
BASELINE = Path("baselines/own.mine.txt")
HEADER = "format: 1\nexecutorch: {}\nplatform: {}\nexecutor: python\nseed: 0\noptions: none\n"
UNDELEGATED = "tier: full\n\nSUCCESS_UNDELEGATED\n  own/cumsum | undelegated: aten::cumsum\n"


@pytest.fixture
def run(etconform):
    from etconform.harness import machine

    Path("plugin.py").write_text(PLUGIN)
    Path("own_cases.py").write_text(SUITE)
    Path("wrong").write_text("")
    BASELINE.parent.mkdir()
    header = HEADER.format(machine.version("executorch"), machine.platform_name())
    BASELINE.write_text(header + UNDELEGATED)
    return lambda *more: etconform(*RUN, *more)


def test_from_a_failure_to_its_cure(etconform, run):
    Path("wrong").write_text("3 4")
    assert run().status == 1
    Path("r.jsonl").rename("old.jsonl")

    ran = run("--failed=old.jsonl")
    assert sorted(ran.results()) == ["own/relu[size=3]", "own/relu[size=4]"]
    assert etconform("diff", "old.jsonl", "r.jsonl").status == 1
    assert etconform("diff", "old.jsonl", "r.jsonl", "--shared").status == 0

    # What failed in the file that it replaces runs first.
    ran = run("--max_failures=1")
    assert (ran.status, list(ran.results())) == (1, ["own/relu[size=3]"])
    assert etconform("report", "r.jsonl").status == 1

    Path("wrong").write_text("")
    ran = run("--delegated")
    assert (ran.status, len(ran.results())) == (0, 3)
    assert "Left out 1 of 4 cases" in ran.output


def test_a_flaky_failure_still_fails(run):
    Path("flaky").touch()
    ran = run("-f", "size=2")
    [result] = ran.results().values()
    assert (ran.status, result["result"], result["flaky"]) == (1, "OUTPUT_MISMATCH_FAIL", True)
    assert "flaky" in ran.output.lower()


def test_the_portable_kernels_do_not_fail_an_outside_gate(run):
    Path("wrong").write_text("5")
    ran = run("-f", "cumsum")
    [result] = ran.results().values()
    assert (ran.status, result["result"], result["blame"]) == (
        0,
        "OUTPUT_MISMATCH_FAIL",
        "portable",
    )


def test_shards_are_balanced_and_give_a_baseline(etconform, run):
    header = {"format": 1, "planned": 4}
    seconds = {"cumsum": 1, "relu[size=2]": 9, "relu[size=3]": 1, "relu[size=4]": 1}
    passed = {"flow": "mine", "result": "SUCCESS", "stage": "compare"}
    times = [passed | {"case": f"own/{case}", "times": {"lower": s}} for case, s in seconds.items()]
    Path("times.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in [header, *times]))
    Path("wrong").write_text("4")
    for shard, count in ((1, 1), (2, 3)):
        assert len(run(f"--shard={shard}/2", "--times=times.jsonl").results()) == count
        Path("r.jsonl").rename(f"{shard}.jsonl")

    assert etconform("baseline", "1.jsonl", "--plugin=plugin.py").status == 1
    assert "size=4" not in BASELINE.read_text()
    assert etconform("baseline", "1.jsonl", "2.jsonl", "--plugin=plugin.py").status == 0
    assert "own/relu[size=4]" in BASELINE.read_text()
    assert run("-f", "size=4").status == 0

    covered = etconform("coverage", "1.jsonl", "2.jsonl").output
    assert "of 2 operators offered, 1 were delegated" in covered
    assert "Offered, and never delegated (1):\n  aten::cumsum" in covered
    assert " convolution " in covered.partition("Core ATen")[2].replace("\n", " ")


def test_a_folder_of_case_files_is_gated(etconform, run):
    Path("models").mkdir()
    for size in (2, 3):
        Path(f"models/size{size}.py").write_text(RELU.format(size))
    command = ("run", "./models", *RUN[2:])
    Path("wrong").write_text("3")
    assert etconform(*command, "--update_baseline").status == 0
    assert "models/size3" in Path("models/baselines/models.mine.txt").read_text()
    Path("wrong").write_text("2 3")
    ran = etconform(*command)
    standings = {case: result["standing"] for case, result in ran.results().items()}
    assert standings == {"models/size2": "new failure", "models/size3": "as expected"}
    assert ran.status == 1
