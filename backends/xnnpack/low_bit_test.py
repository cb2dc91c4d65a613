from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import Outcome
from etconform.harness.settings import Settings
from etconform.harness.stages.serialize import to_executorch

[FLOW] = [flow for flow in FLOWS if flow.name == "xnnpack_8da4w"]


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.project = nn.Embedding(11, 64), nn.Linear(64, 96)
        self.register_buffer("keys", torch.zeros(1, 8, 2, 16))
        self.register_buffer("values", torch.zeros(1, 8, 2, 16))

    def forward(self, tokens, position):
        start = position[0].item()
        torch._check(start >= 0)
        heads = self.project(self.table(tokens)).view(1, -1, 6, 16)
        query, key, value = (part.contiguous() for part in heads.chunk(3, 2))
        torch.ops.llama.update_cache(key, self.keys, start)
        torch.ops.llama.update_cache(value, self.values, start)
        return torch.ops.llama.custom_sdpa(query, self.keys, self.values, start, None, 0.0, True)


def decoding():
    first, *more = (
        (torch.randint(11, (1, length)), torch.tensor([start]))
        for start, length in ((0, 3), (3, 1), (4, 4))
    )
    return Case(Decoder(), first, {}, [{1: torch.export.Dim("length", max=7)}, None], more)


def test_it_runs_a_decoder_with_a_cache_and_a_packed_embedding():
    flow, kernels = FLOW.ready({"embedding_bits": "4"}), []

    def serialize(edge):
        program = to_executorch(edge, FLOW)
        kernels.extend(op.name for op in program.executorch_program.execution_plan[0].operators)
        return program

    result = run_case(NamedCase("case", decoding), replace(flow, serialize=serialize), Settings())
    assert result.result == Outcome.SUCCESS, result.error
    assert {"quantized_decomposed::embedding_4bit", "llama::custom_sdpa"} <= set(kernels)
    assert {"aten::linear", "torchao::quantize_affine"} <= result.delegated_ops.keys()


def test_one_groups_wrong_scale_is_caught():
    def lower(methods):
        from executorch.exir import to_edge_transform_and_lower

        program = methods["forward"].program
        program.state_dict["weight"].scale[2, 1] *= 1.5
        return to_edge_transform_and_lower(program, partitioner=FLOW.partitioners())

    case = NamedCase("case", lambda: Case(nn.Linear(64, 5), [torch.randn(4, 64)]))
    result = run_case(case, replace(FLOW, lower=lower), Settings())
    assert result.result == Outcome.OUTPUT_MISMATCH_FAIL, result.error


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({}, [None, 32, 32, None]),
        ({"group_size": "64"}, [None, 64, None, None]),
        ({"embedding_bits": "8"}, [32, 32, 32, None]),
        ({"embedding_bits": "8", "embedding_group_size": "Row"}, [64, 32, 32, None]),
        (
            {"group_size": "row", "embedding_bits": "4", "embedding_group_size": "32"},
            [32, 64, 96, 40],
        ),
    ],
)
def test_it_quantizes_a_copy_of_the_layers_that_the_group_divides(options, groups):
    def groups_of(layers):
        return [getattr(layer.weight, "block_size", [None])[-1] for layer in layers]

    model = nn.Sequential(nn.Embedding(5, 64), *(nn.Linear(n, 3) for n in (64, 96, 40)))
    model[1].weight = model[0].weight
    quantized = FLOW.ready(options).quantize_eager(SimpleNamespace(module=model), [])
    assert groups_of(quantized) == groups
    assert groups_of(model) == [None] * 4


def test_hqq_chooses_scales_that_lose_less():
    method = SimpleNamespace(module=nn.Sequential(nn.Linear(256, 64)))
    plain, hqq = (FLOW.ready({"scales": s}).quantize_eager(method, []) for s in ("minmax", "hqq"))
    errors = [(one[0].weight.dequantize() - method.module[0].weight).norm() for one in (plain, hqq)]
    assert errors[1] < errors[0]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("group_size", "0"),
        ("group_size", "48"),
        ("group_size", "x"),
        ("embedding_bits", "3"),
        ("scales", "gptq"),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(UsageError, match=f"{option} is .*, not '{value}'"):
        FLOW.ready({option: value})
