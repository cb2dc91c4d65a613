"""Finds faults that are planted in XNNPACK, each in the middle of a larger model."""

import csv
from pathlib import Path

import pytest

FAULTY = f"--plugin={Path(__file__).absolute().with_name('testdata') / 'faulty_flows.py'}"
MODEL = """
import torch
from torch import nn
from torch.nn import functional as F

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.conv = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 8, 1)
        self.norm, self.linear = nn.BatchNorm2d(8), nn.Linear(8, 8)
        self.add_module("=<b>", nn.Linear(8, 4))

    def forward(self, x):
        y = self.norm(self.first(x * 3)).relu_()
        y = {middle}
        return getattr(self, "=<b>")(y.cumsum(1)).sigmoid()

    def other(self, x):
        return x.exp()

def model(): return Model()
def inputs(): return (torch.randn(1, 3, 4, 8),)
def methods(): return dict(other=(torch.randn(2),))
"""
OPAQUE = """
import torch

@torch.library.custom_op("etconform_test::opaque", mutates_args=())
def opaque(x: torch.Tensor) -> torch.Tensor: return x.sin()
opaque.register_fake(torch.empty_like)

class Model(torch.nn.Module):
    def forward(self, x): return opaque(x)

def model(): return Model()
def inputs(): return (torch.randn(3),)
"""
LINE = MODEL.splitlines().index("        y = {middle}") + 1


@pytest.fixture
def compare(etconform):
    def run(middle, *flags, flow="xnnpack"):
        Path("model.py").write_text(MODEL.format(middle=middle))
        ran = etconform("compare", "model.py", FAULTY, "-l", flow, "--csv=t.csv", *flags)
        assert Path("t.csv").exists(), ran.output
        with open("t.csv") as file:
            return ran, [row for row in csv.DictReader(file) if row["source"]]

    return run


def test_attention_is_compared_too(compare):
    heads = "F.scaled_dot_product_attention(*[y.transpose(1, 2)] * 3)"
    ran, rows = compare(f"{heads}.transpose(1, 2).reshape(1, 8, 32).reshape(y.shape)")
    assert ran.status == 0 and "aten::scaled_dot_product_attention" in {r["operator"] for r in rows}


@pytest.mark.parametrize(
    ("middle", "operator", "cause"),
    [
        ("self.conv(y).tanh()", "aten::tanh", "wrong on right inputs"),
        ("self.conv(y).abs()", "aten::abs", "wrong only when fused"),
        ("self.conv(y).floor()", "aten::floor", "makes the program fail"),
    ],
)
def test_the_culprit_is_named(compare, middle, operator, cause):
    ran, rows = compare(middle, flow="faulty")
    first, *later = [row for row in rows if row["diverges"] == "True"]
    assert (first["operator"], first["cause"], first["culprit"]) == (operator, cause, "True")
    assert first["source"].endswith(f"model.py:{LINE}")
    assert ran.status == 1 and f"{operator} (" in ran.output.splitlines()[-1]
    assert {row["cause"] for row in later} <= {"inherits an error"}
    assert later or "fail" in cause


def test_a_correct_model_has_no_culprit(compare):
    ran, rows = compare("self.conv(y)", "--html=t.html")
    assert ran.status == 0 and "from the cpp runtime" in ran.output, ran.output
    names = ["mul", "conv2d", "batch_norm", "relu", "conv2d", "cumsum", "linear", "sigmoid"]
    assert [row["operator"] for row in rows] == [f"aten::{name}" for name in names]
    assert {(row["diverges"], row["max_diff"]) for row in rows} == {("False", "0.0")}
    assert [row["ran_on"] for row in rows[4:7]] == [
        "XnnpackBackend 0",
        "portable",
        "XnnpackBackend 1",
    ]
    assert float(rows[5]["time_ms"]) > 0
    assert [rows[1]["module"], rows[6]["module"]] == ["first", "'=<b>"]
    page = Path("t.html").read_text()
    assert page.count("<circle") == len(rows) and "=<b>" not in page and "http" not in page


def test_layers_are_ranked_by_quantization_error(compare):
    middle = "self.linear(self.conv(y) + 40)"
    ran, rows = compare(middle, flow="xnnpack_static_int8_per_channel")
    ranked = sorted(
        (r for r in rows if r["quantization_rank"]), key=lambda r: int(r["quantization_rank"])
    )
    assert ran.status == 0 and len(ranked) >= 4, ran.output
    assert f"rank 1: #{rows.index(ranked[0])} " in ran.output
    assert all(float(row["quantization_sqnr"]) > 10 for row in ranked)
    assert {row["diverges"] for row in rows} == {"False"}


def test_another_method_and_another_reference(compare):
    ran, _ = compare("y.tanh()", "--method=other", "--reference=faulty", flow="faulty")
    # PyTorch records source lines only in methods named forward.
    with open("t.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["operator"].startswith("aten::")]
    assert [(row["operator"], row["diverges"]) for row in rows] == [("aten::exp", "False")]
    assert "The failure is not in other." in ran.output and "faulty_reference" in rows[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["operators/add", "-l", "xnnpack", "--method=forwards"], "Did you mean 'forward'"),
        (["operators/add", "-l", "xnnpack", "--reference=portible"], "Did you mean 'portable'"),
        (["opaque.py", "-l", "xnnpack"], "no portable kernel"),
        (["operators/add", "-l", "xnnpack", "--html=no/such.html"], "cannot write"),
    ],
)
def test_wrong_use(etconform, words, message):
    Path("opaque.py").write_text(OPAQUE)
    ran = etconform("compare", *words)
    assert ran.status == 2 and message in ran.output and "Traceback" not in ran.output
