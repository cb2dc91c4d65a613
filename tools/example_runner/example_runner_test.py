import platform
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools import BundledProgram, Inspector
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import (
    serialize_from_bundled_program_to_flatbuffer,
)
from executorch.exir import to_edge_transform_and_lower

RUNNER = Path(__file__).absolute().with_name("example_runner")
X = torch.linspace(-1, 1, 6).reshape(2, 3)


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sigmoid().cumsum(0)


@pytest.fixture(scope="module")
def bundled():
    """Its second test set expects the wrong outputs."""
    exported = torch.export.export(Model(), (X,))
    program = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()])
    sets = [MethodTestCase([X], [Model()(X) + error]) for error in (0, 0.01)]
    suites = [MethodTestSuite("forward", sets)]
    return serialize_from_bundled_program_to_flatbuffer(
        BundledProgram(program.to_executorch(), suites)
    )


@pytest.fixture
def run(bundled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*flags, change=bytes):
        Path("model_bundled.bpte").write_bytes(change(bundled))
        return subprocess.run([RUNNER, *flags], capture_output=True, text=True)

    return call


def test_outputs_are_checked_and_printed(run):
    ended = run(
        "-bundled_program_path", "model_bundled.bpte", "--output_verification", "-print_output"
    )
    assert ended.returncode == 0 and "Output 0: Float[2, 3] 0.268941 " in ended.stdout
    assert run("-testset_idx=1").returncode == 0
    assert run("-testset_idx=1", "-output_verification", "--atol=0.1").returncode == 0


def test_the_etdump_has_outputs_or_intermediate_outputs(run):
    def dumped(flag):
        assert run(flag, "--etdump_path=dump", "--debug_output_path=data").returncode == 0
        block = Inspector("dump", debug_buffer_path="data").event_blocks[-1]
        return [value for event in block.events for value in event.debug_data], block.run_output

    inner, _ = dumped("-dump_intermediate_outputs")
    for wanted in (X.sigmoid(), Model()(X)):
        assert any(torch.allclose(value, wanted) for value in inner)
    inner, outputs = dumped("-dump_outputs")
    assert not inner
    torch.testing.assert_close(outputs, [Model()(X)])


def test_it_lists_its_delegates(run):
    assert "XnnpackBackend" in run("-list_delegates").stdout.split()


def test_it_describes_the_device_in_a_folder_with_no_program(run):
    assert run(".").returncode == 2
    features = [f"feature {name}" for name in run("-list_features").stdout.split()]
    described = Path("device.txt").read_text().splitlines()
    assert features and described == [f"platform {sys.platform}-{platform.machine()}", *features]


@pytest.mark.skipif(sys.platform != "linux" or platform.machine() != "x86_64", reason="x86 Linux")
def test_its_features_are_those_of_the_processor_or_of_a_level(run, monkeypatch):
    flags = set(Path("/proc/cpuinfo").read_text().replace("_", "").split())
    found = run("-list_features").stdout.split()
    for name in ("sse4_1", "avx", "f16c", "avx2", "avxvnni", "avx512f", "avx512vnni", "avx512bf16"):
        assert (name in found) == (name.replace("_", "") in flags)
    monkeypatch.setenv("ETCONFORM_X86_LEVEL", "sse4")
    assert run("-list_features").stdout.split() == ["sse4_1"]


@pytest.mark.parametrize(
    ("flags", "change", "status", "message"),
    [
        (["-testset_idx=1", "-output_verification"], bytes, 1, "output 0 is wrong"),
        (["-testset_idx=2"], bytes, 2, "no test set 2: forward has 2"),
        (["-testset_idx=-1"], bytes, 2, "cannot be '-1'"),
        (["-dump_outputs", "-debug_buffer_size=8"], bytes, 2, "needs -debug_buffer_size=24"),
        (["-bundled_program_path=absent"], bytes, 2, "cannot read absent"),
        (["-etdump_path=no/such"], bytes, 2, "cannot write no/such"),
        (["-dump"], bytes, 2, "unknown argument -dump"),
        ([], lambda data: data[:-100], 2, "truncated"),
        ([], lambda data: b"", 2, "truncated"),
        ([], lambda data: data.replace(b"ET12", b"ET99"), 10, "loading the program failed"),
        ([], lambda data: data.replace(b"XnnpackB", b"MissingB"), 10, "delegate MissingBackend"),
    ],
)
def test_a_failure_has_a_message_and_a_status(run, flags, change, status, message):
    ended = run(*flags, change=change)
    assert ended.returncode == status and message in ended.stderr, ended.stderr
