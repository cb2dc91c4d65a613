"""What earlier releases stored still opens whole. The specimens in testdata never change.

Each folder is named after the release or commit that made it, but for `d91c539/bundle3`, which
2d2ac92 made, and `bundle3_early`, which 5a4cac5 made. The baselines and manifests are of the
sources below. Only the path in one error of each folder was shortened afterwards.
"""

import csv
import json
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from etconform.harness.baselines import baseline
from etconform.harness.baselines.gate import Gate
from etconform.harness.bundle import artifact, index
from etconform.harness.result import GateStatus
from etconform.harness.tier import Tier
from etconform.reporting.results import reading

SPECIMENS = Path(__file__).absolute().with_name("testdata") / "1.0.0"
LATER = SPECIMENS.with_name("d91c539")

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
# Keeps what it is given, and answers with the outputs that the C++ runner once wrote.
COMMAND = """
import shutil, sys
answers, kept, folder = sys.argv[1:]
shutil.copytree(folder, kept, dirs_exist_ok=True)
given = shutil.ignore_patterns("input.*", "manifest.txt", "program.pte", "*.ptd")
shutil.copytree(answers, folder, ignore=given, dirs_exist_ok=True)
"""
RENAMED = """
from dataclasses import replace
from pathlib import Path
from etconform.backends.xnnpack import flows

FAULTS = [Path(flows.__file__).resolve().with_name("faults")]
FLOWS = [
    replace(flows.FLOWS[0], name="plain"),
    replace(flows.FLOWS[0], name="explained", faults=FAULTS),
    replace(flows.FLOWS[0], name="packaged", packages=["numpy"]),
]
"""
APART = """
import torch
from executorch.exir import ExecutorchBackendConfig
from etconform import Flow

def model(): return torch.nn.Linear(3, 2)
def inputs(): return (torch.arange(3.0).view(1, 3),)
def flow():
    config = ExecutorchBackendConfig(external_constants=True)
    return Flow("apart", serialize=lambda edge: edge.to_executorch(config))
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


def copy_here(specimens):
    """A copy that can be written to, in the folder that commands run in."""
    shutil.copytree(specimens, ".", copy_function=shutil.copyfile, dirs_exist_ok=True)
    for folder in (Path(), *filter(Path.is_dir, Path().rglob("*"))):
        folder.chmod(0o700)


@pytest.fixture
def specimens(etconform):
    copy_here(SPECIMENS)


@pytest.fixture
def later(etconform):
    copy_here(LATER)
    Path("renamed.py").write_text(RENAMED)


def named(path):
    return str(path.relative_to(SPECIMENS.parent))


@pytest.mark.parametrize(
    "path", sorted([*SPECIMENS.rglob("*.jsonl"), *LATER.rglob("*.jsonl")]), ids=named
)
def test_every_key_of_a_result_comes_back(path):
    stored, run = records(path), reading.read(path)
    header = json.loads(path.read_text().partition("\n")[0])
    assert stored and not run.gap
    assert run.header == {key: value for key, value in header.items() if value is not None}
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


def answering():
    Path("command.py").write_text(COMMAND)
    paths = map(str, map(Path.absolute, map(Path, ("command.py", "manifest", "kept"))))
    return f"--executor_command={shlex.join([sys.executable, *paths])}"


def given(folder):
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    # These are ExecuTorch's, and only their magic numbers are the same in every release.
    files |= {name: data[4:6] for name, data in files.items() if name.endswith((".pte", ".ptd"))}
    return {
        name: data for name, data in files.items() if not re.match("output|loaded|options", name)
    }


def test_a_command_is_given_the_same_folder_and_its_outputs_are_read(etconform, specimens):
    Path("mixed.py").write_text(CASE)
    check = [*CHECK, "--explore=off", answering()]
    ran = etconform(*check)
    assert list(ran.results()["mixed"]["input_sets"].values()) == ["SUCCESS"] * 2, ran.output
    assert given("kept") == given("manifest")
    shutil.copyfile("manifest/output.0.txt", "manifest/output.1.txt")
    sets = etconform(*check).results()["mixed"]["input_sets"]
    assert list(sets.values()) == ["SUCCESS", "OUTPUT_MISMATCH_FAIL"]


def test_a_command_is_given_the_same_folder_with_a_data_file(etconform, later):
    Path("apart.py").write_text(APART)
    ran = etconform("check", "apart.py", "-j1", "--explore=off", answering())
    assert ran.status == 0 and "1 passed" in ran.output, ran.output
    assert given("kept") == given("manifest") and "data.0.ptd" in given("kept")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("explained", "addmm_ignores_scales"),
        ("processors", "xnnpack on x86-sse4, 2 threads"),
        ("model", "softmax_wrong_axis"),
        ("language", "perplexity"),
    ],
)
def test_later_results_are_reported(etconform, later, name, shown):
    ran = etconform("report", f"{name}.jsonl", "--markdown=r.md", "--html=r.html")
    assert ran.status == 0 and shown in Path("r.md").read_text(), ran.output
    assert etconform("diff", f"{name}.jsonl", f"{name}.jsonl").status == 0


def in_todays_format(path):
    return re.sub(r"(?m)^format: \d$", f"format: {baseline.FORMAT}", path.read_text())


BASELINES = sorted(LATER.parent.glob("*/baselines/*"))


@pytest.mark.parametrize("path", BASELINES, ids=named)
def test_every_line_of_a_baseline_comes_back(path):
    assert baseline.render(baseline.read(path)) == in_todays_format(path)


def test_there_is_a_baseline_of_each_earlier_format():
    formats = {re.search(r"format: (\d+)", path.read_text())[1] for path in BASELINES}
    assert sorted(map(int, formats)) == list(range(1, baseline.FORMAT))


@pytest.mark.parametrize("path", sorted(LATER.glob("baselines/*")), ids=named)
def test_later_baselines_gate_the_results_that_they_record(path):
    stored, name = baseline.read(path), path.stem.partition("@")[0]
    gate = Gate(name, [path.parent], stored.environment, delegates=True, packages=stored.packages)
    results = [
        result
        for run in map(reading.read, LATER.glob("*.jsonl"))
        for result in run.results
        if (f"operators.{result.flow}", result.processor, str(run.header["seed"]))
        == (name, stored.environment.processor, stored.environment.seed)
    ]
    assert sorted(result.case for result in results) == sorted(stored.entries)
    for result in results:
        assert gate.judge(result, Tier.FULL)[0] == GateStatus.AS_EXPECTED
        changed = replace(result, undelegated_ops={"aten::sin": 1})
        assert gate.judge(changed, Tier.FULL)[0] == GateStatus.LOST_DELEGATION


def test_later_baselines_survive_an_update(etconform, later):
    flags = ["--plugin=renamed.py", "--baseline_dir=baselines"]
    ran = etconform("baseline", "plain.jsonl", "explained.jsonl", "seed.jsonl", *flags)
    assert ran.status == 0, ran.output
    for path in LATER.glob("baselines/*"):
        # At seed 1 the failure is under 10 dB.
        gained = "" if "seed-1" in path.name else " | snr: normal=15"
        expected = in_todays_format(path).replace(" zeros\n", f" zeros{gained}\n")
        assert Path("baselines", path.name).read_text() == expected


def test_a_run_is_held_to_the_faults_of_a_later_baseline(etconform, later):
    path = Path("baselines/operators.explained.txt")
    path.write_text(path.read_text().replace("addmm_ignores_scales", "another"))
    flags = ["--plugin=renamed.py", "--baseline_dir=baselines", "-l", "explained", "-j1"]
    ran = etconform("run", *flags, "-f", r"^operators/addmm\[beta=0\]$")
    assert ran.status == 1 and "it is now put down to addmm_ignores_scales" in ran.output


@pytest.mark.parametrize(("name", "status"), [("bundle3_early", 0), ("bundle3", 0), ("bundle4", 1)])
def test_later_bundles_are_replayed_to_the_same_verdicts(etconform, later, name, status):
    ran = etconform("replay", name, "-j1", "--results=r.jsonl")
    assert ran.status == status, ran.output
    for stored in records(LATER / name / "bundle.jsonl"):
        again = ran.results()[stored["case"]]
        for key in ("flow", "result", "signature", "input_sets", "partitions", "pte_sha256"):
            assert again[key] == stored[key]
        if stored["result"] == "SUCCESS" and stored["segments"]:
            assert again["segments"]["count"] == stored["segments"]["count"] == 3
            assert again["segments"]["doubt"] == stored["segments"]["doubt"]


def test_a_bundles_cut_programs_and_data_file_come_back():
    bundle = index.read(LATER / "bundle4")
    programs = {
        result.case: artifact.read(artifact.folder_of(bundle.folder, result))
        for result in bundle.results
        if result.artifact
    }
    assert {result.case for result in bundle.results} - programs.keys() == {"noisy"}
    assert [path.name for path in programs["apart"].data_files] == ["data.0.ptd"]
    methods = [method for cut in programs["deep"].network.programs for method in cut.methods]
    pieces = [piece.prepared for method in methods for piece in method.pieces]
    assert [piece.program.parent.name for piece in pieces] == ["cut0", "cut1", "cut2"]
