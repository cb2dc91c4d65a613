"""An app's own files: a saved program, a .pte, its data, and inputs."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes.external_constants_pass import (
    delegate_external_constants_pass_unlifted,
)

FAULTY = f"--plugin={Path(__file__).absolute().with_name('testdata') / 'faulty_flows.py'}"
SOURCE = """
import torch
def model(): return torch.nn.Tanh()
def inputs(): return (torch.randn(2, 3),)
"""


class Net(torch.nn.Module):
    def __init__(self, seed=0, width=3):
        super().__init__()
        torch.manual_seed(seed)
        self.fc = torch.nn.Linear(4, width)

    def forward(self, x, *, shift):
        return (self.fc(x) + shift).tanh().cumsum(1)


def exported(module):
    shapes = {"x": {0: torch.export.Dim("batch", max=8)}, "shift": None}
    given = (torch.ones(2, 4),), {"shift": torch.ones(1)}
    return torch.export.export(module, *given, dynamic_shapes=shapes)


def write(folder, name, program, delegated=False, external=False):
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()] * delegated)
    built = edge.to_executorch(ExecutorchBackendConfig(external_constants=external))
    (folder / f"{name}.pte").write_bytes(built.buffer)
    built.write_tensor_data_to_file(str(folder / "data"))
    for data in (folder / "data").iterdir():
        data.rename(folder / f"{name}.ptd")


def floats(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("files")
    (folder / "data").mkdir()
    torch.export.save(exported(Net()), folder / "net.pt2")
    write(folder, "net", exported(Net()), delegated=True)
    write(folder, "split", exported(Net()), external=True)
    write(folder, "retrained", exported(Net(seed=1)), external=True)
    write(folder, "wide", exported(Net(width=5)), external=True)
    tagged = exported(Net()).module()
    delegate_external_constants_pass_unlifted(tagged, lambda node: "weights")
    write(folder, "inner", exported(tagged), delegated=True)
    write(folder, "relu", torch.export.export(torch.nn.ReLU(), (torch.ones(2, 4),)))
    for name in ("net.pte", "split.ptd", "net.pt2"):
        (folder / f"cut{Path(name).suffix}").write_bytes((folder / name).read_bytes()[:-40])
    shift = floats(1)
    for name, arrays in {
        "named": {"shift": shift, "x": floats(1, 4)},
        "placed": {"arr_0": floats(8, 4), "arr_1": shift},
        "long": {"x": floats(9, 4), "shift": shift},
        "narrow": {"x": floats(2, 3), "shift": shift},
        "double": {"x": np.ones((2, 4)), "shift": shift},
        "few": {"x": floats(2, 4)},
        "misnamed": {"y": floats(2, 4), "shift": shift},
        "pickled": {"x": np.array([{}]), "shift": shift},
    }.items():
        np.savez(folder / name, **arrays)
    for name, array in {"x": floats(3, 4), "shift": shift, "row": floats(2, 3)}.items():
        np.save(folder / name, array)
    (folder / "tanh.py").write_text(SOURCE)
    return folder


@pytest.fixture
def run(made, etconform):
    shutil.copytree(made, ".", dirs_exist_ok=True)

    def run(words):
        ran = etconform(*shlex.split(words), *["--results=r.jsonl"] * words.startswith("check"))
        assert "Traceback" not in ran.output
        return ran

    return run


@pytest.mark.parametrize("how", ["--pte net.pte", "-l xnnpack_static_int8_per_channel"])
def test_each_file_is_a_call_of_any_size_that_was_exported(run, how):
    ran = run(f"check {how} --inputs named.npz placed.npz x.npy shift.npy net.pt2")
    assert ran.status == 0, ran.output
    names = ["named.npz", "placed.npz", "x.npy shift.npy"]
    assert ran.results()["net"]["input_sets"] == dict.fromkeys(names, "SUCCESS")


def test_safetensors_are_inputs_too(run):
    from safetensors.numpy import save_file

    save_file({"x": floats(5, 4), "shift": floats(1)}, "a.safetensors")
    ran = run("check net.pt2 --pte net.pte --inputs a.safetensors --random_inputs=1")
    assert ran.status == 0 and len(ran.results()["net"]["input_sets"]) == 2, ran.output


def test_a_programs_delegates_are_read_from_it(run):
    result = run("check net.pt2 --pte net.pte").results()["net"]
    assert (result["result"], result["partitions"]) == ("SUCCESS", ["XnnpackBackend"])
    assert result["undelegated_ops"] == {"aten::cumsum": 1}


@pytest.mark.parametrize("name", ["split", "inner"])
def test_weights_beside_the_program(run, name):
    ran = run(f"check net.pt2 --pte {name}.pte --ptd {name}.ptd")
    assert ran.status == 0, ran.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--pte net.pte --inputs long.npz", "long.npz: x has shape [9, 4]"),
        ("--pte net.pte --inputs narrow.npz", "narrow.npz: x has shape [2, 3]"),
        ("--pte net.pte --inputs double.npz", "double.npz: x is torch.float64"),
        ("--pte net.pte --inputs few.npz", "few.npz has 1 input, but the model takes 2: x, shift"),
        ("--pte net.pte --inputs misnamed.npz", "misnamed.npz has an input named 'y'"),
        ("--pte net.pte --inputs pickled.npz", "pickled.npz: it is damaged, or holds a pickle"),
        ("--pte net.pte --inputs absent.npz", "cannot read absent.npz"),
        ("--pte cut.pte", "cut.pte is damaged"),
        ("--pte split.ptd", "split.ptd is not an ExecuTorch program"),
        ("--pte relu.pte", "relu.pte does not fit this model: the number of inputs"),
        ("--pte wide.pte --ptd wide.ptd", "wide.pte does not fit this model: output 0"),
        ("--pte split.pte", "split.pte keeps weights in a data file"),
        ("--pte inner.pte", "inner.pte keeps weights in a data file"),
        ("--pte inner.pte --ptd split.ptd", "which is not in split.ptd"),
        ("--pte split.pte --ptd cut.ptd", "cut.ptd is damaged"),
        ("--pte split.pte --ptd wide.ptd", "wide.ptd does not fit split.pte"),
        ("--pte split.pte --ptd retrained.ptd", "retrained.ptd holds other weights"),
        ("-l portable --ptd split.ptd", "name that with --pte"),
        ("-l portable cut.pt2 -f cut", "cut.pt2 is not a program that torch.export.save wrote"),
    ],
)
def test_a_file_that_does_not_fit_is_named(run, words, cause):
    ran = run(f"check net.pt2 {words}")
    assert ran.status == 2 and cause in ran.output, ran.output
    assert "(backend)" not in ran.output and "(portable)" not in ran.output


def test_a_wrong_program_may_be_another_models(run):
    torch.export.save(exported(Net(seed=1)), "other.pt2")
    ran = run("check other.pt2 --pte net.pte --inputs named.npz")
    result = ran.results()["other"]
    assert (ran.status, result["result"]) == (1, "OUTPUT_MISMATCH_FAIL")
    assert "net.pte may be another model's program" in result["error"]
    assert result["rerun"].endswith("other.pt2 --pte=net.pte --inputs=named.npz")
    ran = run("compare other.pt2 --pte net.pte -l xnnpack")
    assert ran.status == 1 and "net.pte fails, but the model passes when" in ran.output
    assert "is right" not in ran.output


def test_the_shrink_command_carries_the_inputs(run):
    ran = run(f"check tanh.py -l faulty {FAULTY} --inputs row.npy row.npy")
    result = ran.results()["tanh"]
    assert list(result["input_sets"]) == ["row.npy", "row.npy (call 2)"]
    ran = run(result["shrink"].removeprefix("etconform ") + " --minutes=0.001")
    assert ran.status == 0 and 'input set "row.npy"' in ran.output and Path("repro.py").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reduce net.pt2 --pte net.pte", "a .pte has no graph to look into"),
        ("reduce net.pt2 --pte net.pte -l xnnpack", "net.pte does not fail"),
        ("compare net.pt2 --pte relu.pte -l xnnpack", "relu.pte does not fit"),
    ],
)
def test_what_cannot_be_done_with_a_program(run, words, message):
    ran = run(words)
    assert ran.status == 2 and message in ran.output, ran.output
