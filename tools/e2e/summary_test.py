"""What `check` and `compare` say of a model beside its verdict."""

import re
from pathlib import Path

import numpy as np

from etconform.tools.driver import heartbeat

INT8 = "--flow=xnnpack_static_int8_per_channel"
MODEL = """
import torch
from torch import nn

class Offset(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("offset", torch.tensor([{offset}] + [0.0] * 7))

    def forward(self, x): return (x + self.offset)[:, 1:]

def model(): return nn.Sequential(nn.Linear(8, 8), Offset(), nn.Linear(7, 4))
def inputs(): return (torch.randn(4, 8),)
def calibration_inputs(): return [(torch.randn(64, 8),)]
"""
LITTLE = """
import torch

class Model(torch.nn.Module):
    def forward(self, x): return torch.add(x.relu(), x, alpha=2).cumsum(0).cumsum(1)

def model(): return Model()
def inputs(): return (torch.randn(4, 8),)
"""


def test_a_ruined_model_fails_with_a_warning_that_names_its_layer(etconform):
    Path("ruined.py").write_text(MODEL.format(offset=1e4))
    Path("sound.py").write_text(MODEL.format(offset=0.0))
    ran = etconform("check", "ruined.py", "sound.py", INT8, "--results=r.jsonl", "-j1")
    ruined, sound = (ran.results()[name] for name in ("ruined", "sound"))
    assert ran.status == 1 and "Warning: Quantizing has ruined the model" in ran.output
    [warning] = ruined["warnings"]
    assert "aten::add in 1 (ruined.py:" in warning.splitlines()[2]
    assert not sound["warnings"] and sound["model"]["quantization_sqnr"] > 20
    assert sound["model"]["error_max"] is not None and sound["model"]["latency"] > 0


def test_min_sqnr_holds_for_every_call(etconform):
    Path("sound.py").write_text(MODEL.format(offset=0.0))
    usual = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
    np.save("usual", usual)
    np.save("loud", usual * 50)
    words = ["check", "sound.py", INT8, "--min_sqnr=15", "--results=r.jsonl", "--inputs=usual.npy"]
    assert etconform(*words).status == 0
    ran = etconform(*words, "--inputs=loud.npy")
    result = ran.results()["sound"]
    assert (ran.status, result["result"], result["blame"]) == (1, "QUANTIZE_FAIL", "quantizer")
    assert 'on "loud.npy"' in ran.output and "--min_sqnr=15" in result["rerun"]


def test_compare_never_calls_a_ruined_model_right(etconform):
    Path("ruined.py").write_text(MODEL.format(offset=1e4))
    for flags, status in (([], 1), (["--min_sqnr=-9"], 0)):
        ran = etconform("compare", "ruined.py", INT8, *flags)
        assert ran.status == status and "rank 1" in ran.output, ran.output
        assert "quantizing has ruined it" in ran.output and "is right" not in ran.output


def test_a_slow_reference_says_where_it_is_and_is_not_the_cases_fault(etconform, monkeypatch):
    monkeypatch.setattr(heartbeat, "_SILENT_SECONDS", 0)
    Path("slow.py").write_text(
        LITTLE.replace("return torch.add", "__import__('time').sleep(99); torch.add")
    )
    ran = etconform("check", "slow.py", "-l", "portable", "--timeout=3", "--results=r.jsonl")
    assert "] slow: reference inputs" in ran.output and "Raise --timeout" in ran.output
    assert (ran.status, ran.results()["slow"]["blame"]) == (2, None)


def test_what_the_backend_left_is_shown_with_its_reason(etconform):
    Path("little.py").write_text(LITTLE)
    ran = etconform("check", "little.py", "-l", "xnnpack", "portable")
    assert ran.status == 0 and ran.output.count("Warning") == 1
    assert "took next to nothing: 25% of the arithmetic" in ran.output
    [add] = [line for line in ran.output.splitlines() if "aten::add" in line]
    assert "alpha" in add and re.search("2  aten::cumsum .* has no such operator", ran.output)
