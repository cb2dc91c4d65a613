import ctypes
import os
import subprocess
import sys

import torch

from etconform.backends.openvino import flows, runtime
from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.pipeline.path import run_case
from etconform.harness.result import Outcome
from etconform.harness.settings import Settings

FLOWS = {flow.name: flow for flow in flows.FLOWS}


def run(model, *inputs, flow="openvino"):
    torch.set_num_threads(1)
    FLOWS[flow].prepare()
    return run_case(NamedCase("case", lambda: Case(model, inputs)), FLOWS[flow], Settings())


def test_a_wrong_compilation_is_a_mismatch(monkeypatch):
    x = tensor((2, 6))
    assert run(torch.tanh, x).result == Outcome.SUCCESS
    # Only after `prepare`, which turns telemetry off.
    from executorch.backends.openvino.preprocess import OpenvinoBackend
    from executorch.exir.dialects._ops import ops

    compile_partition = OpenvinoBackend.preprocess

    def faulty(partition, specs):
        for node in partition.graph.nodes:
            if node.target is ops.edge.aten.tanh.default:
                node.target = ops.edge.aten.sigmoid.default
        return compile_partition(partition, specs)

    monkeypatch.setattr(OpenvinoBackend, "preprocess", faulty)
    wrong = run(torch.tanh, x)
    assert (wrong.result, wrong.undelegated_ops) == (Outcome.OUTPUT_MISMATCH_FAIL, {})
    assert "normal" in wrong.failing_sets


def test_sums_are_in_float32_even_where_the_processor_has_bfloat16():
    result = run(torch.nn.Linear(64, 64), torch.randn(8, 64))
    assert result.result == Outcome.SUCCESS
    # bfloat16 gives about 50 dB, and float16 about 70.
    assert result.outputs[0].snr > 110


def test_int8_is_quantized_and_delegated():
    # One input channel: without VNNI, the sum of two products can saturate.
    result = run(torch.nn.Conv2d(1, 4, 1), torch.randn(1, 1, 4, 4), flow="openvino_int8")
    assert (result.result, result.undelegated_ops) == (Outcome.SUCCESS, {})
    assert 10 < result.outputs[0].quantization_snr < 60


def test_delegates_mix_with_portable_operators():
    result = run(lambda x: (x + x).expm1().relu(), torch.randn(2, 4))
    assert (result.result, result.partitions) == (Outcome.SUCCESS, ["OpenvinoBackend"] * 2)


def test_tbb_is_held_to_one_thread():
    runtime.prepare()
    active_value = ctypes.CDLL("libtbb.so.12")["_ZN3tbb6detail2r127global_control_active_valueEi"]
    assert active_value(0) == 1


def test_telemetry_is_off_before_the_first_import(tmp_path):
    switches = ("OPENVINO_TELEMETRY_OPTOUT", "NNCF_CI")
    spy = f"import os, sys; print(*map(os.environ.get, {switches})); sys.exit()"
    for package in ("openvino", "nncf"):
        (tmp_path / f"{package}.py").write_text(spy)
    script = (
        f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]}; import {flows.__name__} as it;"
        "it.FLOWS[0].ready({}).prepare(); import openvino"
    )
    environment = {name: value for name, value in os.environ.items() if name not in switches}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["1", "1"]


def test_a_missing_package_is_named_with_its_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "nncf", None)
    missing = runtime.missing()
    assert "nncf" in missing.reason
    assert "pip install openvino nncf" in missing.cure
