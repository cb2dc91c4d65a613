"""From a failure to its cause: known faults, the guard, and `triage`."""

import logging
import shutil
import subprocess
import sys
from pathlib import Path

# Imported here, so that each command is a fork that has them.
import executorch.backends.xnnpack.partition.xnnpack_partitioner  # noqa: F401
import pytest

import etconform as api

HERE = Path(__file__).absolute().parent
FAULTS = HERE.parents[1] / "backends/xnnpack/faults"
FIVE = f"--plugin={HERE / 'testdata/five_faults.py'}"
SOFTMAX = str(FAULTS / "softmax_wrong_axis.py")
RESULTS = "--results=r.jsonl"

# XNNPACK with its catalogue, and a new fault in an operator that has an old one.
WORSE_RSQRT = """
import dataclasses
from pathlib import Path
from etconform.backends.xnnpack import flows

def plant():
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops
    original = XnnpackBackend.preprocess

    def faulty(partition, specs):
        for node in partition.graph.nodes:
            if node.target is ops.edge.aten.rsqrt.default:
                node.target = ops.edge.aten.sqrt.default
        return original(partition, specs)

    XnnpackBackend.preprocess = faulty

folder = Path(flows.__file__).parent / "faults"
FLOWS = [dataclasses.replace(flows.FLOWS[0], name="worse", prepare=plant, faults=[folder])]
"""


# XNNPACK, whose convolution loses its bias if it is grouped, and if its input is channels_last.
TWO_IN_ONE = """
import dataclasses
from etconform.backends.xnnpack import flows

def plant():
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.dialects._ops import ops
    original = XnnpackBackend.preprocess

    def faulty(partition, specs):
        for node in partition.graph.nodes:
            if node.target is ops.edge.aten.convolution.default:
                if node.args[8] > 1 or not node.args[0].meta["val"].is_contiguous():
                    node.update_arg(2, None)
        return original(partition, specs)

    XnnpackBackend.preprocess = faulty

FLOWS = [dataclasses.replace(flows.FLOWS[0], name="two", prepare=plant)]
SUITES = {"own": "own_cases"}
"""
CONVOLUTIONS = """
import torch
from etconform.authoring import Case, cases, tensor

@cases(stride=[1, 2, 3])
@cases(groups=[2, 4])
@cases(stride=[1, 2], layout=["channels_last"])
def conv(stride=1, groups=1):
    return Case(torch.nn.Conv2d(4, 8, 2, stride, groups=groups), [tensor((1, 4, 5, 5))], styles=())
"""


def case(name, function, inputs="torch.randn(2, 5),"):
    text = f"import torch\ndef model(): return {function}\ndef inputs(): return {inputs}\n"
    Path(f"{name}.py").write_text(text)
    return f"{name}.py"


def test_a_known_fault_is_named_with_its_cure_and_the_guard_avoids_it(etconform):
    ran = etconform("check", SOFTMAX, "-l", "xnnpack", RESULTS)
    assert ran.status == 1 and "1 fault explains 1 failure." in ran.output
    assert "known fault softmax_wrong_axis: Softmax runs" in ran.output
    assert "`--guard` avoids it" in ran.output
    assert ran.results()["softmax_wrong_axis"]["faults"] == ["softmax_wrong_axis"]

    ran = etconform("check", SOFTMAX, "-l", "xnnpack", "--guard", RESULTS)
    result = ran.results()["softmax_wrong_axis"]
    assert ran.status == 0 and "kept out: softmax_wrong_axis" in ran.output
    assert list(result["undelegated_ops"]) == ["aten::_softmax"] and result["delegated_ops"]
    assert result["undelegated_places"]["aten::_softmax"] == ["layer 1 (Softmax)"]


def test_extreme_values_are_avoided_only_on_request(etconform):
    words = "check", str(FAULTS / "sine_of_huge_values.py"), "-l", "xnnpack"
    assert etconform(*words, "--guard").status == 1
    assert etconform(*words, "--guard_extremes").status == 0


def test_a_new_fault_does_not_hide_behind_an_old_one_in_the_same_node(etconform):
    Path("worse.py").write_text(WORSE_RSQRT)
    file = str(FAULTS / "rsqrt_of_zero.py")
    etconform("check", file, "-l", "xnnpack", "--results=old.jsonl")
    ran = etconform("check", file, "--plugin=worse.py", "-l", "worse", RESULTS)
    assert ran.results("old.jsonl")["rsqrt_of_zero"]["faults"] == ["rsqrt_of_zero"]
    assert ran.results()["rsqrt_of_zero"]["faults"] == []
    assert "1 failure is unexplained." in ran.output, ran.output

    Path("r.jsonl").write_text(Path("r.jsonl").read_text().replace('"worse"', '"xnnpack"'))
    ran = etconform("diff", "old.jsonl", "r.jsonl")
    assert ran.status == 1 and "NO LONGER EXPLAINED: 1" in ran.output


def test_a_baseline_requires_that_an_explained_failure_stays_so(etconform):
    def plugin(folder):
        Path("own.py").write_text(
            "from dataclasses import replace\nfrom pathlib import Path\n"
            "from etconform.backends.xnnpack.flows import FLOWS\n"
            f"FLOWS = [replace(FLOWS[0], name='own', faults=[Path({folder!r})])]"
        )

    Path("known").mkdir()
    shutil.copy(FAULTS / "rsqrt_of_zero.py", "known")
    words = "run", "--plugin=own.py", "-l", "own", "-f", "^operators/rsqrt$", "--baseline_dir=b"
    plugin("known")
    assert etconform(*words, "--update_baseline").status == 0
    text = Path("b/operators.own.txt").read_text()
    assert "format: 8" in text and "faults: rsqrt_of_zero\nOUTPUT_MISMATCH_FAIL" in text
    assert etconform(*words).status == 0
    plugin("none")
    ran = etconform(*words)
    assert ran.status == 1 and "CHANGED FAILURE" in ran.output
    assert etconform(*words, "--faults=off").status == 0


def test_a_damaged_catalogue_is_named(etconform):
    Path("faults").mkdir()
    Path("faults/bad.py").write_text("FAULT = 3\n")
    Path("own.py").write_text(WORSE_RSQRT.replace(", faults=[folder]", ""))
    ran = etconform("check", SOFTMAX, "--plugin=own.py", "-l", "worse")
    assert ran.status == 2 and "bad.py must start with a docstring" in ran.output
    assert "Traceback" not in ran.output


def guarded_export(module, inputs):
    import torch
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    partitioner = api.guard(XnnpackPartitioner())
    return to_edge_transform_and_lower(
        torch.export.export(module, inputs), partitioner=[partitioner]
    )


def test_the_guard_is_one_line_in_an_export_script(caplog):
    import torch

    module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 1), torch.nn.Softmax(-1))
    inputs = (torch.randn(1, 3, 2, 5),)
    with caplog.at_level(logging.WARNING, "etconform"):
        guarded_export(module, inputs)
    [logged] = [record.getMessage() for record in caplog.records if record.name == "etconform"]
    assert "keeps softmax in 1 out of the delegate: softmax_wrong_axis" in logged
    assert api.assert_conforms(module, inputs, export=guarded_export).partitions
    with pytest.raises(api.UsageError, match="expected a partitioner"):
        api.guard([])


def test_triage_finds_five_planted_causes_and_writes_what_reproduces_them(etconform):
    half = "torch.randn(2, 5).half(),"
    files = [
        case("tanh", "torch.tanh"),
        case("mish", "torch.nn.Mish()"),
        case("gated", "lambda x: x.tanh() * x.relu()"),
        case("minus", "lambda x: x - x.relu()"),
        case("shrink", "lambda x: (x * x - x).sigmoid()"),
        case("fused", "lambda x: (x * x + x).abs()"),
        case("fused_too", "lambda x: x.neg().abs()"),
        case("floor", "torch.floor"),
        case("steps", "lambda x: (x * x).floor()"),
        case("half_neg", "torch.neg", half),
        case("half_square", "lambda x: x * x", half),
        case("right", "lambda x: (x * x + x).neg().relu().sigmoid()"),
    ]
    etconform("check", *files, FIVE, "-l", "five", RESULTS)
    ran = etconform("triage", "r.jsonl", *files, FIVE, "-o", "out", "--minutes=0.05")
    assert ran.status == 0 and "five: 11 unexplained, with 5 causes." in ran.output, ran.output
    assert "     3  wrong values, from tanh" in ran.output
    assert len(list(Path("out").glob("*/report.md"))) == 5
    assert "def plant" in Path("out/wrong_tanh/report.md").read_text()

    script = Path("out/wrong_tanh/repro.py")
    assert "etconform" not in script.read_text()
    alone = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "Tensor-likes are not close" in alone.stderr

    # The drafts are a catalogue as they stand.
    Path("mine/faults").mkdir(parents=True)
    shutil.copy(HERE / "testdata/five_faults.py", "mine")
    for folder in Path("out").iterdir():
        shutil.copy(folder / f"{folder.name}.py", "mine/faults")
    ran = etconform("check", *files[:3], "--plugin=mine/five_faults.py", "-l", "five", RESULTS)
    assert [result["faults"] for result in ran.results().values()] == [["wrong_tanh"]] * 3

    for words, cause in [
        (["-o", "out"], "name an empty or a new folder"),
        ([FIVE], "no suite has the case"),
    ]:
        etconform("check", files[0], FIVE, "-l", "five", RESULTS)
        ran = etconform("triage", "r.jsonl", *words)
        assert ran.status == 2 and cause in ran.output


def test_triage_tells_two_faults_of_one_operator_apart(etconform):
    Path("two.py").write_text(TWO_IN_ONE)
    Path("own_cases.py").write_text(CONVOLUTIONS)
    etconform("run", "own", "--plugin=two.py", "-l", "two", "--forms=off", RESULTS)
    ran = etconform("triage", "r.jsonl", "--plugin=two.py", "-o", "out", "--minutes=0.01")
    assert "with 2 causes." in ran.output, ran.output
    assert "wrong values, from convolution, with groups=2 or 4" in ran.output
    assert "wrong values, from convolution, with layout=channels_last" in ran.output
    [draft] = Path("out").glob("*channels_last/wrong*.py")
    assert 'op.is_a("convolution") and op.input.channels_last' in draft.read_text()
    assert "off_by=ANY_VALUE" in draft.read_text()


def test_reduce_keeps_to_one_bug(etconform):
    # Without its first step, this would be wrong for another reason: the sub.
    file = case("two", "lambda x: (x - x.relu() * 0).tanh()")
    assert etconform("reduce", file, FIVE, "-l", "five", "-o", "small.py").status == 0
    steps = Path("small.py").read_text().partition("def model")[0]
    assert "aten.tanh" in steps and "aten.sub" not in steps
