"""Calls in order, on one loaded program."""

import dataclasses

import torch
from torch import nn

from etconform.backends.xnnpack.flows import FLOWS
from etconform.harness.case import Case
from etconform.harness.executor import PythonRuntime
from etconform.harness.result import Blame, Outcome
from etconform.tools.api.guarding import guard

XNNPACK, _, INT8 = FLOWS[:3]
QUANTIZED = {"quantizer": INT8.quantizer, "precision": INT8.precision}


class Memory(nn.Module):
    """It has no `forward`. A delegate would take the buffer of `recall` for a constant."""

    def __init__(self):
        super().__init__()
        self.register_buffer("memory", torch.zeros(4))
        self.layer = nn.Linear(4, 4)

    def store(self, rows):
        self.memory.add_(self.layer(rows).sum(0))

    def recall(self, x):
        return self.layer(x) + self.memory


def remembering():
    calls = [("store", (torch.randn(3, 4),)), ("recall", (torch.randn(2, 4),))]
    calls += [("store", (torch.randn(5, 4),)), ("recall", (torch.randn(6, 4),))]
    rows = {0: torch.export.Dim("rows", max=8)}
    return Case(Memory(), calls=calls, dynamic_shapes={"store": {"rows": rows}, "recall": [rows]})


def run_each(run, case, **changes):
    """On XNNPACK, with each set of changes. They share a process, to save its start."""
    flow = dataclasses.replace(XNNPACK, cases=changes, shortcuts=INT8.shortcuts)
    return run(flow, **dict.fromkeys(changes, case))


def test_methods_share_a_buffer_and_have_shapes_of_their_own(run):
    unshared = {"serialize": lambda edge: edge.to_executorch()}
    results = run_each(run, remembering, floats={}, int8=QUANTIZED, unshared=unshared)
    for result in (results["floats"], results["int8"]):
        assert result.result == Outcome.SUCCESS, result.error
        assert list(result.input_sets)[-2:] == ["calls[2] store", "calls[3] recall"]
        assert result.outputs[0].budget_used
    assert 25 < results["int8"].outputs[0].quantization_snr < 60
    result = results["unshared"]
    assert (result.result, result.blame) == (Outcome.OUTPUT_MISMATCH_FAIL, Blame.PIPELINE)
    assert result.error.count("share_mutable_buffers") == 1


def test_calls_must_exist_and_give_something(run):
    results = run(
        absent=lambda: Case(Memory(), calls=[("forget", ())]),
        nothing=lambda: Case(Memory(), calls=[("store", (torch.ones(1, 4),))]),
    )
    assert results["absent"].broken and "'forget'" in results["absent"].error
    assert results["nothing"].result == Outcome.SKIPPED


def step(x, position, cache):
    cache.index_copy_(0, position, x + x)
    return cache.sum(0)


def decoding():
    cache = torch.zeros(2, 3)
    first, second = ((torch.full((1, 3), i + 1.0), torch.tensor([i]), cache) for i in range(2))
    return Case(step, first, more_inputs=[second])


class FirstWriteIsOff(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        # What an executor that makes all the calls at once would be given.
        assert program.calls[1].leaves()[2].round().tolist() == [[2, 2, 2], [0, 0, 0]]

        def call(method, inputs):
            cache, total = loaded(method, inputs)
            return [cache + (inputs[1] == 0), total]

        return call


def test_a_written_input_carries_over(run):
    off = {"executor": FirstWriteIsOff()}
    results = run_each(run, decoding, floats={}, int8=QUANTIZED, off=off, int8_off=QUANTIZED | off)
    assert results["floats"].result.passed and results["int8"].result.passed
    for result in (results["off"], results["int8_off"]):
        assert result.result == Outcome.OUTPUT_MISMATCH_FAIL, result.error
        assert list(result.failing_sets) == ["inputs", "more_inputs[0]"]


class Writer(nn.Module):
    def __init__(self, writes):
        super().__init__()
        self.writes = writes
        self.left, self.layer = nn.Buffer(torch.zeros(2, 4)), nn.Linear(4, 4)

    def forward(self, x):
        y = self.layer(x.mul_(2) if "input" in self.writes else x)
        if "view" in self.writes:
            y[:, :2].mul_(-1)
        before = self.left + x
        if "buffer" in self.writes:
            self.left.sub_(x)
        return y + y, before


def writing(*writes):
    first, *more = ((torch.randn(2, 4),) for _ in range(3))
    return Case(Writer(writes), first, more_inputs=more)


def test_what_quantizing_breaks_fails_though_its_graph_is_the_reference(run):
    results = run(
        INT8,
        buffer=lambda: writing("buffer"),
        view=lambda: writing("view"),
        rounded=lambda: Case(lambda x, y: (x + y) - x, (100 * torch.randn(32), torch.rand(32))),
    )
    assert results["buffer"].signature == "quantizing has frozen its state"
    assert results["view"].signature == "quantizing changes the model, even with no rounding"
    rounded = results["rounded"]
    assert rounded.outputs[0].quantization_snr < 20 and rounded.result.passed, rounded.error


def test_the_guard_keeps_in_float_what_quantizing_would_break(run):
    guarded = QUANTIZED | {"quantizer": lambda: guard(INT8.quantizer())}
    [result] = run_each(run, lambda: writing("input", "view", "buffer"), guarded=guarded).values()
    assert result.result.passed, result.error
    assert "quantized_decomposed::dequantize_per_channel" in result.delegated_ops
    assert [output.quantization_snr > 25 for output in result.outputs] == [True] * 3
