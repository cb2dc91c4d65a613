"""What etconform 1.0.0 stored still opens whole. The files in testdata/1.0.0 never change.

That release made them, the baselines and the manifest from the sources and arguments below. Only
the path in one error was shortened afterwards.
"""

import csv
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from etconform.reporting.results import reading

SPECIMENS = Path(__file__).absolute().with_name("testdata") / "1.0.0"

PLUGIN = """
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class OffByOne(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        return lambda method, inputs: [o + 1 for o in loaded(method, inputs)]

FLOWS = [
    Flow(
        "planted",
        executor=OffByOne(),
        cases={"operators/neg": {"partitions": ["AcmeBackend"], "executor": None}},
        options=lambda mended: {"executor": PythonRuntime()},
    )
]
"""
RUN = ["run", "--plugin=planted.py", "-l", "planted", "-j1", "--results=r.jsonl"]
OPERATORS = [*RUN, "operators", "-f", "^operators/(neg|relu)$"]
GENERATED = [*RUN, "generated", "-f", r"^generated/abs.default\[dtype=int(8|16),sample=[01]\]"]
MENDED = [*OPERATORS, "--flow_option=mended=true"]

CASE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x, count, scale, negate):
        flat = x.contiguous().view(-1)
        return -x if negate else x, flat * scale, flat.long() + count
def model(): return Model()
def image(first):
    x = torch.arange(first, first + 12.0).view(1, 3, 2, 2)
    return x.contiguous(memory_format=torch.channels_last)
def inputs(): return (image(0), 3, 0.5, True)
def more_inputs(): return [(image(-20), 3, 0.5, True)]
"""
CHECK = ["check", "mixed.py", "-l", "portable", "-j1", "--results=r.jsonl"]
# Keeps what it is given, and answers with the outputs that the C++ runner of 1.0.0 wrote.
COMMAND = """
import shutil, sys
answers, kept, folder = sys.argv[1:]
shutil.copytree(folder, kept, dirs_exist_ok=True)
given = shutil.ignore_patterns("input.*", "manifest.txt", "program.pte")
shutil.copytree(answers, folder, ignore=given, dirs_exist_ok=True)
"""


def records(path):
    return list(map(json.loads, path.read_text().splitlines()))[1:]


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def part_of(new, old):
    """`new`, less the keys that later releases added."""
    if isinstance(old, dict):
        return {key: part_of(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [part_of(*pair) for pair in zip(new, old, strict=True)]
    return new


@pytest.fixture
def specimens(etconform):
    """A copy that can be written to, in the folder that commands run in."""
    shutil.copytree(SPECIMENS, ".", copy_function=shutil.copyfile, dirs_exist_ok=True)
    for folder in (Path(), *filter(Path.is_dir, Path().rglob("*"))):
        folder.chmod(0o700)


@pytest.mark.parametrize("name", ["results.jsonl", "model.jsonl", "bundle/bundle.jsonl"])
def test_every_key_of_a_result_comes_back(name):
    stored = records(SPECIMENS / name)
    run = reading.read(SPECIMENS / name)
    assert stored and not run.gap
    assert part_of([result.to_json() for result in run.results], stored) == stored


def test_results_are_reported(etconform, specimens):
    ran = etconform("report", "results.jsonl", "--csv=again.csv")
    assert ran.status == 0 and "1 passed, 2 failed, 1 skipped, of 4" in ran.output
    stored = sorted(rows("results.csv"), key=lambda row: (row["Flow"], row["Test ID"]))
    assert part_of(rows("again.csv"), stored) == stored
    assert etconform("report", "model.jsonl", "--markdown=m.md").status == 0
    assert "Models (1)" in Path("m.md").read_text()


def test_a_csv_holds_the_same_run(etconform, specimens):
    assert "1 passed, 2 failed, 1 skipped, of 4" in etconform("report", "results.csv").output
    for sides in (["results.jsonl", "results.csv"], ["results.csv", "results.jsonl"]):
        ran = etconform("diff", *sides)
        assert ran.status == 0 and "Regressions: 0. Other changes: 0." in ran.output


@pytest.mark.parametrize(
    ("arguments", "outcomes"),
    [
        (OPERATORS, ["LOWER_FAIL", "OUTPUT_MISMATCH_FAIL"]),
        (MENDED, ["LOWER_FAIL", "SUCCESS"]),
        (GENERATED, ["OUTPUT_MISMATCH_FAIL"] * 4),
    ],
    ids=["format 2", "overlay", "format 1"],
)
def test_baselines_gate(etconform, specimens, arguments, outcomes):
    Path("planted.py").write_text(PLUGIN)
    ran = etconform(*arguments)
    results = [result for _, result in sorted(ran.results().items())]
    assert ran.status == 0, ran.output
    assert [result["result"] for result in results] == outcomes
    assert all(result["baseline"] for result in results)
    assert ("figure: 0 partitions" in results[0]["baseline"]) == (arguments != GENERATED)


def test_a_bundle_is_replayed_to_the_same_verdicts(etconform, specimens):
    ran = etconform("replay", "bundle", "-j1", "--results=r.jsonl")
    assert ran.status == 0 and "5 passed, 0 failed" in ran.output, ran.output
    for stored in records(SPECIMENS / "bundle/bundle.jsonl"):
        again = ran.results()[stored["case"]]
        for key in ("flow", "result", "input_sets", "delegated_ops", "partitions", "pte_sha256"):
            assert again[key] == stored[key]


def test_a_bundles_budgets_and_bounds_still_hold(etconform, specimens):
    # The nudge is within float16's budget and beyond the flow's bound. Zeros are within the deep
    # network's budget and beyond its ceiling.
    Path("wrong.py").write_text("""
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

def changing(change):
    class Changing(PythonRuntime):
        def load(self, program):
            loaded = super().load(program)
            return lambda method, inputs: list(map(change, loaded(method, inputs)))
    return Changing()

FLOWS = [
    Flow("bounded", executor=changing(lambda y: y * 1.0002)),
    Flow("half", executor=changing(lambda y: y * 0)),
    Flow("choosing", executor=changing(lambda y: y * 0)),
]
""")
    flows = ["-l", "bounded", "half", "choosing"]
    ran = etconform("replay", "bundle", "--plugin=wrong.py", *flows, "-j1", "--results=r.jsonl")
    results = ran.results()
    assert [result["result"] for result in results.values()] == ["OUTPUT_MISMATCH_FAIL"] * 3
    assert results["bounded"]["signature"] == "beyond the flow's tolerance"
    assert "the signal is lost" in results["deep"]["error"]


def test_a_command_is_given_the_same_folder_and_its_outputs_are_read(etconform, specimens):
    Path("mixed.py").write_text(CASE)
    Path("command.py").write_text(COMMAND)
    paths = map(str, map(Path.absolute, map(Path, ("command.py", "manifest", "kept"))))
    check = [*CHECK, f"--executor_command={shlex.join([sys.executable, *paths])}"]
    ran = etconform(*check)
    assert list(ran.results()["mixed"]["input_sets"].values()) == ["SUCCESS"] * 2, ran.output

    def given(folder):
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        # The program is ExecuTorch's, and only its magic number is the same in every release.
        files["program.pte"] = files["program.pte"][4:6]
        return {name: data for name, data in files.items() if not re.match("output|loaded", name)}

    assert given("kept") == given("manifest")
    shutil.copyfile("manifest/output.0.txt", "manifest/output.1.txt")
    sets = etconform(*check).results()["mixed"]["input_sets"]
    assert list(sets.values()) == ["SUCCESS", "OUTPUT_MISMATCH_FAIL"]
