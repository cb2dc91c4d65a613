import functools
import math

import pytest
import torch

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.flow import Flow
from etconform.harness.reducer import literals, script
from etconform.harness.reducer.case_source import render
from etconform.harness.reducer.editable_graph import capture
from etconform.harness.result import Result
from etconform.harness.stages.build import InputSet

torch.manual_seed(0)
TENSORS = [
    torch.randn(2, 3, 2, 2).to(memory_format=torch.channels_last),
    torch.randn(2, 1, 2, 2).to(memory_format=torch.channels_last),
    torch.randn(3, 4).T,
    torch.tensor([math.nan, -math.inf, -0.0, 1e-45]),
    torch.tensor([0.0, -0.0]),
    torch.tensor(2.5, dtype=torch.float64),
    torch.randn(5).half(),
    torch.randn(5).bfloat16(),
    torch.tensor([2**62, -3]),
    torch.ones(40, 40, dtype=torch.bool),
    torch.zeros(0, 3, dtype=torch.int8),
    literals.PLAIN_FORMS[1](torch.zeros(40, 40).half()),
]


@pytest.mark.parametrize("tensor", TENSORS)
def test_a_literal_reads_back_the_same(tensor):
    read = eval(literals.of_tensor(tensor))
    assert (read.dtype, read.shape) == (tensor.dtype, tensor.shape)
    assert read.dim_order() == tensor.dim_order()
    assert repr(read.tolist()) == repr(tensor.tolist())


class Varied(torch.nn.Module):
    """State, a long weight, a tuple result, a dynamic size and a branch."""

    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 200)
        self.register_buffer("total", torch.zeros(200))

    def forward(self, x, *, scale):
        largest, places = self.linear(x).max(0)
        self.total.add_(largest * scale)
        chosen = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
        return {"a": self.total + places, "b": chosen.reshape(x.shape[0] * 2, 2)}


def sketch_of_varied():
    calls = [InputSet("", (x,), {"scale": 2}) for x in (torch.rand(3, 4), -torch.rand(5, 4))]
    shapes = {"x": {0: torch.export.Dim("rows", max=9)}, "scale": None}
    module = Varied().requires_grad_(False)
    program = torch.export.export(module, calls[0].args, calls[0].kwargs, dynamic_shapes=shapes)
    return module, calls, capture(program, calls)


def test_the_written_file_computes_what_the_model_does(tmp_path):
    module, calls, editable = sketch_of_varied()
    render(editable).save(tmp_path / "written.py")
    case = CaseFile(tmp_path / "written.py").case()
    program = torch.export.export(case.model, case.inputs, dynamic_shapes=case.dynamic_shapes)
    written, records = program.module(), editable.evaluate()
    for call, inputs, record in zip(calls, [case.inputs, *case.more_inputs], records, strict=True):
        expected = tuple(module(*call.args, **call.kwargs).values())
        torch.testing.assert_close(written(*inputs), expected, rtol=0, atol=0)
        torch.testing.assert_close([record[n] for n in editable.outputs], expected, rtol=0, atol=0)


WITH_LAMBDA = Flow("lambda", partitioners=lambda: [math.pi])
WITH_OBJECT = Flow("object", partitioners=functools.partial(list, FLOWS))


@pytest.mark.parametrize("flow", [*FLOWS, WITH_LAMBDA, WITH_OBJECT])
def test_an_error_stays_a_comment_and_the_script_needs_nothing_of_ours(flow):
    _, _, editable = sketch_of_varied()
    result = Result("case", flow.name, error='"""\nraise SystemExit\rraise SystemExit\0')
    code = script.report(render(editable), editable, result, flow).code
    compile(code, "report", "exec")
    statements = "\n".join(line for line in code.splitlines() if not line.startswith("#"))
    assert "SystemExit" not in statements and "etconform" not in statements
    assert ("def main" in statements) == (flow is not WITH_OBJECT)
    assert ("import math" in statements) == (flow is WITH_LAMBDA)
