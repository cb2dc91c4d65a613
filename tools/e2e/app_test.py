"""An app's own export, with shared state and data files, on every executor."""

from pathlib import Path

CASE = """
import torch
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
        self.register_buffer("total", torch.zeros(1, 3))

    def forward(self, x, seen):
        seen.add_(x)
        self.total.add_(self.first(seen))

    def read(self, x):
        return self.second(x) + self.total

def model(): return Model()

def calls():
    x, seen = torch.randn(1, 3), torch.zeros(1, 3)
    return [("forward", (x, seen)), ("read", (x,))] * 2

def export(module, inputs):
    programs = {"forward": torch.export.export(module, inputs)}
    module.forward = module.read
    programs["read"] = torch.export.export(module, inputs[:1])
    config = ExecutorchBackendConfig(
        passes=[InitializedMutableBufferPass(["total"])],
        memory_planning_pass=MemoryPlanningPass(share_mutable_buffers=True),
        external_constants=lambda node: None if "total" in node.name else node.name.split("_")[1],
    )
    return to_edge(programs).to_executorch(config)
"""

WEIGHTS_APART = """
import torch
from executorch.exir import ExecutorchBackendConfig
from etconform import Flow

def model(): return torch.nn.Linear(3, 2)
def inputs(): return (torch.randn(1, 3),)
def flow():
    config = ExecutorchBackendConfig(external_constants=True)
    return Flow("apart", serialize=lambda edge: edge.to_executorch(config))
"""


def test_state_and_data_files_reach_every_executor(etconform):
    Path("app.py").write_text(CASE)
    for flags in (["--artifact_dir=bundle"], ["--executor=cpp"]):
        ran = etconform("check", "app.py", "-j1", *flags)
        assert ran.status == 0 and "1 passed" in ran.output, ran.output
    ran = etconform("replay", "bundle", "-j1")
    assert ran.status == 0 and "1 passed" in ran.output, ran.output
    _, second = sorted(Path("bundle").rglob("*.ptd"))
    second.write_bytes(second.read_bytes()[:-1])
    ran = etconform("replay", "bundle", "-j1")
    assert ran.status == 2 and "data.1.ptd is not as it was stored" in ran.output


def test_compare_traces_a_program_with_a_data_file(etconform):
    Path("apart.py").write_text(WEIGHTS_APART)
    ran = etconform("compare", "apart.py", "-j1")
    assert ran.status == 0 and "ETDump of apart is from" in ran.output, ran.output


COUNTER = """
import torch

class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.full((3,), 1.5))

    def forward(self, x):
        return self.total.add_(x) * 2

def model(): return Counter()
def inputs(): return (torch.ones(3),)
"""

PLAIN_EXPORT = """
def export(module, inputs):
    from executorch.exir import to_edge
    return to_edge(torch.export.export(module, inputs)).to_executorch()
"""


def test_a_model_with_state_is_told_of_the_pass_that_its_script_needs(etconform):
    Path("ours.py").write_text(COUNTER)
    ran = etconform("check", "ours.py", "-l", "xnnpack")
    assert ran.status == 0 and "your own script needs it too" in ran.output, ran.output
    Path("own.py").write_text(COUNTER + PLAIN_EXPORT)
    ran = etconform("check", "own.py")
    assert ran.status == 1 and "does not hold their first values" in ran.output, ran.output
