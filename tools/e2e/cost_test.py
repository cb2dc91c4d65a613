"""What a program costs: the table of `check`, `profile`, and the gate."""

import json
import re
from pathlib import Path

# Imported here, so that each command is a fork that has them.
import executorch.backends.xnnpack.partition.xnnpack_partitioner  # noqa: F401
import pytest

import etconform.devtools_compare.profiling.of_model  # noqa: F401

INT8 = "xnnpack_dynamic_int8_per_channel"
WASTEFUL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(2000, 64), nn.Linear(64, 2000, bias=False)
        self.mix = nn.utils.parametrizations.weight_norm(nn.Linear(64, 64, bias=False))
        self.head.weight = self.table.weight

    def forward(self, ids):
        mixed = self.mix(self.table(ids))
        return {"<b>": self.head(mixed)}

def model(): return Net()
def inputs(): return (torch.randint(2000, (1, 200)),)
def dynamic_shapes(): return [{1: torch.export.Dim("n", max=8192)}]
def metric(got, expected): return -(got["<b>"] - expected["<b>"]).abs().max()
"""
LAYERS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.Conv2d(8, 32, 5, padding=2), nn.Conv2d(32, 32, {kernel})

    def forward(self, x):
        x = self.stem(x).relu()
        return self.head(x).amax((2, 3))

def model(): return Net()
def inputs(): return (torch.randn(1, 8, 24, 24),)
"""
# A fifth call would write past the end.
CACHE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cache, self.at = nn.Buffer(torch.zeros(4, 3)), nn.Buffer(torch.tensor([0]))

    def forward(self, x):
        self.cache.index_put_((self.at,), x)
        self.at += 1
        return self.cache.sum(0)

def model(): return Net()
def inputs(): return (torch.randn(1, 3),)
def more_inputs(): return [inputs(), inputs()]
"""
METHODS = """
import torch

class Net(torch.nn.Module):
    def forward(self, x): return x.sin()

    def step(self, x):
        for _ in range({repeats}): x = x.cos()
        return x

def model(): return Net()
def inputs(): return (torch.randn(99, 99),)
def calls(): return [("step", (torch.randn(n, 4),)) for n in (2, 9)]
def dynamic_shapes(): return {{"step": [{{0: torch.export.Dim("n", max=9)}}]}}
"""
QUICK = ("--explore=off", "--segments=off")


def test_check_has_one_table_and_warns_of_gross_waste(etconform):
    Path("net.py").write_text(WASTEFUL)
    flags = ("--results=r.jsonl", "--html=r.html", *QUICK)
    ran = etconform("check", "net.py", "-l", "xnnpack", INT8, *flags)
    assert ran.status == 0, ran.output
    titles = "verdict +SQNR +mean metric +worst +latency +load +peak +planned +size"
    assert re.search(titles, ran.output) and "not a phone's" in ran.output
    plain, quantized = map(json.loads, Path("r.jsonl").read_text().splitlines()[1:])
    for text in (
        "stores more than once. The largest, of 512.0 kB, is there 2 times",
        "dimension 1 of ids may be 8192, and your calls reach 200",
        "aten::mm at mix (net.py:13)",
        "remove_parametrizations",
    ):
        assert text in "\n".join(plain["warnings"]), plain["warnings"]
    assert any("still float" in text and "table" in text for text in quantized["warnings"])
    stats = plain["model"]
    assert stats["latency_low"] <= stats["latency"] <= stats["latency_high"]
    assert stats["planned_memory_bytes"] >= 8192 * 2000 * 4
    assert stats["arithmetic_inside"] == pytest.approx(2 * 200 * 64 * 2000, rel=0.1)
    assert stats["undelegated_arithmetic"]["aten::mm"] == 2 * 200 * 64 * 64
    assert quantized["model"]["metric_worst"] < 100 * stats["metric_worst"] <= 0
    assert plain["undelegated_reasons"]["aten::embedding"] == "the backend has no such operator"
    assert Path("r.html").read_text().count("<circle") == 6


def test_profile_names_each_line_and_what_to_do(etconform):
    Path("net.py").write_text(WASTEFUL)
    ran = etconform("profile", "net.py", "--html=p.html")
    text = " ".join(ran.output.split())
    assert ran.status == 0 and "1. Memory: forward reserves" in text, ran.output
    assert re.search(r"Time: aten::mm at mix \(net.py:13\).*?from constants alone", text)
    assert re.search(r"ms aten::linear head \(net.py:14\) XnnpackBackend", text)
    assert "stores more than once" in Path("p.html").read_text()


def test_a_program_alone_is_listed_and_timed(etconform):
    Path("net.py").write_text(WASTEFUL.replace("8192", "256"))
    assert etconform("fix", "net.py", "-l", "xnnpack", *QUICK, "-o", "net.pte").status == 0
    ran = etconform("profile", "net.pte")
    assert ran.status == 0 and "forward(int64 [1, 256] at most)" in ran.output, ran.output
    for text in ("aten::embedding.out", "Time of forward", "more than once", "No output was"):
        assert text in " ".join(ran.output.split())
    for words in (["check", "net.pte"], ["check", "--pte=net.pte"], ["fix", "net.pte"]):
        assert "etconform profile net.pte" in etconform(*words).output
    Path("cut.pte").write_bytes(Path("net.pte").read_bytes()[:999])
    ran = etconform("profile", "net.pte", "--against=cut.pte")
    assert ran.status == 2 and "cut.pte is damaged" in ran.output


def test_growth_fails_the_gate_and_diff_and_names_its_line(etconform):
    Path("mine").mkdir()
    Path("mine/net.py").write_text(LAYERS.format(kernel=1))
    words = ("run", "./mine", "-l", "xnnpack", *QUICK)
    assert etconform(*words, "--update_baseline", "--results=old.jsonl").status == 0
    assert etconform(*words, "--seed=1").status == 0
    Path("mine/net.py").write_text("\n" + LAYERS.format(kernel=2))
    grown = r"arithmetic inside the delegate grew .* most at convolution in head \(net.py:13\)"
    for command in ((*words, "--results=new.jsonl"), ("diff", "old.jsonl", "new.jsonl")):
        ran = etconform(*command)
        assert ran.status == 1 and re.search(grown, ran.output), ran.output
    assert etconform(*words, "--lower_only").status == 1
    assert etconform("diff", "new.jsonl", "old.jsonl").status == 0


def test_a_small_method_and_a_large_call_are_gated_too(etconform):
    Path("mine").mkdir()
    words = ("run", "./mine", "-l", "portable", *QUICK)
    for repeats, flag in ((1, "--update_baseline"), (2, "--seed=0")):
        Path("mine/net.py").write_text(METHODS.format(repeats=repeats))
        ran = etconform(*words, flag)
    assert f"in step, its arithmetic outside the delegate grew from {9 * 4} to" in ran.output
    assert ran.status == 1 and ran.output.count("its arithmetic") == 1


def test_timing_makes_no_call_that_the_state_cannot_take(etconform):
    Path("net.py").write_text(CACHE)
    ran = etconform("check", "net.py", "-l", "portable", *QUICK, "--results=r.jsonl")
    assert ran.status == 0 and ran.results()["net"]["model"]["timed_calls"] == 2, ran.output


def test_a_changed_answer_is_shown_and_can_be_limited(etconform):
    """The two scores differ by less than a step of the quantized output."""
    Path("net.py").write_text(
        "import torch\n"
        "def model(): return lambda x: x + x\n"
        "def inputs(): return (torch.tensor([[-9.0, 9.0]]),)\n"
        "def more_inputs(): return [(torch.tensor([[1.0, 1.001]]),)]\n"
    )
    words = ("check", "net.py", "-l", "xnnpack_static_int8_per_tensor", *QUICK)
    ran = etconform(*words, "--min_top1=0.9", "--results=r.jsonl", "--artifact_dir=bundle")
    assert "not the float model's in 1 of 2 calls: more_inputs[0]" in ran.output
    assert (ran.status, ran.results()["net"]["model"]["top1_agreement"]) == (1, 0.5)
    assert "top-1 agreement is 0.5, under 0.9" in etconform("replay", "bundle").output
    # No baseline excuses it.
    words = ("run", ".", *words[2:], "--min_top1=0.9")
    assert [etconform(*words, flag).status for flag in ("--update_baseline", "--seed=0")] == [0, 1]
