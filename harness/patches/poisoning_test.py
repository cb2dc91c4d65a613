"""Poisoned programs, on the Python runtime and on the C++ runner."""

import tracemalloc
from dataclasses import dataclass

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import nn

from etconform.harness.executor import Program, PythonRuntime
from etconform.harness.executors import cpp_runner
from etconform.harness.patches.poisoning import poison
from etconform.harness.verdict import raw

FILLS = (0xFF, 0x7B)
X = torch.tensor([1.0, -2.0, 3.0])


class Counter(nn.Module):
    def __init__(self, first=0.0, rows=1):
        super().__init__()
        self.count = nn.Buffer(torch.full((rows, 3), first))
        self.other = nn.Buffer(torch.full((3,), first))
        self.linear = nn.Linear(3, 3).requires_grad_(False)

    def forward(self, x):
        return self.linear(self.count.add_(x)[-1:]) + self.other.add_(x)

    def reset(self, x):
        self.count.copy_(x.expand_as(self.count))
        self.other.copy_(x)
        return x + 1

    def peek(self, x):
        return self.count * x + self.other


class Method(nn.Module):
    def __init__(self, model, name):
        super().__init__()
        self.model, self.name = model, name

    def forward(self, x):
        return getattr(self.model, self.name)(x)


@dataclass
class Call:
    method: str
    name = "normal"

    def leaves(self):
        return [X]


@pytest.fixture(params=["python", "cpp"])
def executor(request):
    if request.param == "python":
        return PythonRuntime()
    launcher = cpp_runner.Launcher((cpp_runner.find(),))
    return cpp_runner.in_place_of(PythonRuntime(), launcher, "test")


def write(folder, model, methods=("forward",), partitioners=(), initialise=(), **settings):
    graphs = {name: torch.export.export(Method(model, name), (X,)) for name in methods}
    edge = to_edge_transform_and_lower(graphs, partitioner=list(partitioners))
    if len(methods) > 1:
        settings["memory_planning_pass"] = MemoryPlanningPass(share_mutable_buffers=True)
    passes = [InitializedMutableBufferPass(list(initialise))]
    program = edge.to_executorch(ExecutorchBackendConfig(passes=passes, **settings))
    program.save(str(folder / "model.pte"))
    program.write_tensor_data_to_file(str(folder))
    return folder / "model.pte"


def outputs(executor, path, methods):
    calls, data = [Call(name) for name in methods], tuple(path.parent.glob("*.ptd"))
    loaded = executor.load(Program(path, sorted(set(methods)), calls=calls, data_files=data))
    return [raw.to_torch(loaded(name, [X])[-1]).numpy().tobytes() for name in methods]


def distinct_outputs(executor, path, methods=("forward", "forward")):
    """How many answers the program and its poisoned copies give."""
    copies = [path.with_name(f"{fill}.pte") for fill in FILLS]
    for fill, copy in zip(FILLS, copies, strict=True):
        poison(path, fill, copy)
    return len({tuple(outputs(executor, file, methods)) for file in [path, *copies]})


@pytest.mark.parametrize(
    ("rows", "initialise"),
    [(1, []), (1, ["count"]), (1, ["other"]), (200_000, ["other"])],
    ids=["neither", "one", "the other", "beyond the first chunk"],
)
def test_a_buffer_with_no_first_value_shows(executor, tmp_path, rows, initialise):
    path = write(tmp_path, Counter(rows=rows), initialise=initialise)
    assert distinct_outputs(executor, path) == 3


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"partitioners": [XnnpackPartitioner()]},
        {"partitioners": [XnnpackPartitioner()], "extract_delegate_segments": False},
        {"external_constants": True},
        {"external_constants": True, "external_mutable_weights": True},
    ],
    ids=["plain", "delegated", "inline delegate", "data file", "first values in a data file"],
)
def test_an_initialised_program_is_unchanged(executor, tmp_path, settings):
    path = write(tmp_path, Counter(first=5.0), initialise=[""], **settings)
    assert distinct_outputs(executor, path) == 1


def test_a_method_may_set_the_first_values(executor, tmp_path):
    path = write(tmp_path, Counter(), ["forward", "reset"])
    assert distinct_outputs(executor, path, ["reset", "forward", "forward"]) == 1
    assert distinct_outputs(executor, path, ["forward", "reset", "forward"]) == 3


def test_shared_first_values_survive_the_loading_of_another_method(executor, tmp_path):
    path = write(tmp_path, Counter(first=5.0), ["forward", "peek"], initialise=[""])
    assert distinct_outputs(executor, path, ["peek", "forward", "peek"]) == 1


def test_the_weights_are_never_held_in_memory(tmp_path):
    path = write(tmp_path, nn.Linear(3, 2_000_000).requires_grad_(False))
    tracemalloc.start()
    try:
        poison(path, 0xFF, tmp_path / "copy.pte")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert (tmp_path / "copy.pte").stat().st_size < path.stat().st_size + 1.1 * 2**20
