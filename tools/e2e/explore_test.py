"""`check` on one example: what it finds, and what it must not."""

import runpy
from pathlib import Path

import pytest

from etconform.harness.explore import calls, screening, sizes
from etconform.harness.result import NOT_RUN
from etconform.harness.sources import exploring, prepare
from etconform.tools.e2e.planted.one_example import (
    BRANCHES,
    COUNTS,
    LENGTH,
    NOISY,
    RIGHT,
    WRONG,
    ZEROS,
    buffer,
    source,
)

STATIC, DYNAMIC = "xnnpack_static_int8_per_channel", "xnnpack_dynamic_int8_per_channel"
EXPORT = """
def export(module, inputs):
    from executorch.exir import to_edge
    {}
    return to_edge(torch.export.export(module, inputs))
"""
FROZEN = """
def flow():
    from etconform.harness.executor import PythonRuntime
    from etconform.harness.flow import Flow

    class Remembers(PythonRuntime):
        def load(self, program):
            run, seen = super().load(program), {}
            return lambda name, given: seen.setdefault(float(given[0].sum()), run(name, given))

    return Flow("frozen", executor=Remembers())
"""
SPOILS = """
def flow():
    from etconform.harness.executor import PythonRuntime
    from etconform.harness.flow import Flow

    class Spoils(PythonRuntime):
        def load(self, program):
            run, [first] = super().load(program), program.calls[0].inputs
            return lambda name, given: [{} for x, y in zip(given, run(name, given))]

    return Flow("spoils", executor=Spoils())
"""


@pytest.fixture
def check(etconform):
    def run(sources, *flags):
        for name, text in sources.items():
            Path(f"{name}.py").write_text(text)
        ran = etconform("check", *(f"{name}.py" for name in sources), *flags, "--results=r.jsonl")
        assert "Traceback" not in ran.output, ran.output
        return ran, ran.results()

    return run


def test_what_the_example_hides_is_found(check):
    sources = {name: text for name, (text, *_) in WRONG.items()}
    ran, results = check(sources, "-l", "xnnpack", "-j1")
    for name, (_, outcome, blame, words) in WRONG.items():
        result = results[name]
        assert (result["result"], result["blame"]) == (outcome, blame), ran.output
        assert words in result["error"] and result["input_sets"] == {"inputs": "SUCCESS"}
    ran, results = check(sources, "-l", "xnnpack", "-j1", "--explore=off")
    assert ran.status == 0 and not any(result["explored"] for result in results.values())


def test_right_models_raise_no_alarm(check):
    ran, results = check({name: text for name, (text, _) in RIGHT.items()}, "-l", "xnnpack", "-j1")
    assert ran.status == 0, ran.output
    for name, (_, words) in RIGHT.items():
        assert words in results[name]["explored"] and results[name]["explored"] in ran.output


def test_a_bound_that_is_too_large_is_said_to_be_untried(check, monkeypatch):
    monkeypatch.setattr(sizes, "_SECONDS", 0.05)
    long = source("return self.layer(x)", shapes="[{1: Dim('n', max=100_000)}]")
    ran, results = check({"m": long}, "-l", "xnnpack")
    assert ran.status == 0 and "100000 is untried: too large" in results["m"]["explored"]


def test_a_costly_method_that_only_overwrites_state_is_not_called_in_a_row(check, monkeypatch):
    monkeypatch.setattr(calls, "_SECONDS", 0)
    monkeypatch.setattr(calls, "_SHARE", 0)
    kept = buffer("kept", "torch.zeros(2, 5, 6)")
    bodies = {"fills": "self.kept.copy_(x); return x + 1", "reads": "return self.kept.add_(x) + 1"}
    _, results = check({n: source(b, init=kept) for n, b in bodies.items()}, "-l", "xnnpack", "-j1")
    assert [len(results[name]["explored_sets"]) for name in bodies] == [1, 3]


@pytest.mark.parametrize("has_room", [True, False])
def test_deferred_budgets_give_the_same_verdicts(check, monkeypatch, has_room):
    monkeypatch.setattr(exploring, "_SECONDS", 0.0)
    if not has_room:
        # Every right output that is not exact then needs its real budget.
        monkeypatch.setattr(screening, "_screen", lambda answer, example: answer)
    sources = {name: RIGHT[name][0] for name in ("tokens", "apart")}
    sources |= {name: WRONG[name][0] for name in ("branch", "python_state")}
    _, results = check(sources, "-l", "xnnpack", "-j1")
    endings = [results[name]["result"] for name in sources]
    assert endings == ["SUCCESS"] * 2 + ["OUTPUT_MISMATCH_FAIL"] * 2


@pytest.mark.parametrize(("change", "status"), [("y + 1", 0), ("y[:1]", 1)])
def test_a_screened_call_with_no_reference_still_has_a_shape(check, monkeypatch, change, status):
    monkeypatch.setattr(exploring, "_SECONDS", 0.0)
    monkeypatch.setattr(exploring, "_answers", lambda *_: {})
    later = SPOILS.format(f"y if torch.equal(x, first) else {change}")
    ran, results = check({"m": source("return self.layer(x)", more=later)})
    endings = set(results["m"]["explored_sets"].values())
    assert (ran.status, endings) == (status, {"OUTPUT_MISMATCH_FAIL" if status else NOT_RUN})


def test_a_screened_quantized_call_gets_its_budget_only_if_it_is_far(check, monkeypatch):
    monkeypatch.setattr(exploring, "_SECONDS", 0.0)
    real = prepare._of_graphs

    def of_graphs(model, graph_of, rounding, tracker):
        if rounding and model.built.input_sets[0].name != "inputs":
            Path("worked_out").touch()
        return real(model, graph_of, rounding, tracker)

    monkeypatch.setattr(prepare, "_of_graphs", of_graphs)
    sources = {"m": source("return self.layer(x)")}
    assert check(sources, "-l", DYNAMIC)[0].status == 0 and not Path("worked_out").exists()
    monkeypatch.setattr(screening, "_OF_INT8", 0.0)
    assert check(sources, "-l", DYNAMIC)[0].status == 0 and Path("worked_out").exists()


def test_quantizing_hides_nothing(check):
    ran, results = check({"counts": COUNTS, "branch": BRANCHES, "noisy": NOISY}, "-l", STATIC)
    assert results["counts"]["result"] == "QUANTIZE_FAIL" and "frozen its state" in ran.output
    assert results["branch"]["blame"] == "export" and results["branch"]["saved_inputs"]
    assert results["noisy"]["result"] == "SUCCESS"


def test_a_counter_is_saved_as_it_was_before_quantizing(check):
    ran, _ = check({"counts": COUNTS}, "-l", DYNAMIC)
    assert ran.status == 0 and "Copy their first values back" in ran.output


def test_an_export_is_explored_as_the_model_would_be(check):
    ignores_ids = EXPORT.format("setattr(module, 'forward', lambda x: module.words(x * 0))")
    position = source("return self.words(x)", "torch.tensor([0])", more=ignores_ids)
    static = source("return self.layer(x)", shapes=f"[{LENGTH}]", more=EXPORT.format(""))
    _, results = check({"position": position, "static": static})
    assert results["position"]["result"] == "OUTPUT_MISMATCH_FAIL"
    assert "does not take a dynamic x.shape[1]" in results["static"]["error"]


def test_a_noisy_program_is_held_to_its_model(check, etconform):
    Path("m.py").write_text(NOISY)
    assert etconform("fix", "m.py", "-l", "xnnpack").status == 0
    ran, _ = check({"m": NOISY}, "--pte=model.pte")
    assert ran.status == 0 and "drawn 12 times" in ran.output
    assert check({"m": NOISY}, "--pte=model.pte", "--seed=1")[0].status == 1


def test_frozen_noise_is_found(check):
    ran, results = check({"m": NOISY + FROZEN})
    assert ran.status == 1 and "its noise is frozen" in results["m"]["error"]


def test_the_tools_work_on_a_made_up_input(check, etconform):
    _, results = check({"m": ZEROS}, "-l", "xnnpack")
    saved = ["--inputs", *results["m"]["saved_inputs"], "--explore=off"]
    assert check({"m": ZEROS}, "-l", "xnnpack", *saved)[0].status == 1
    assert "First culprit: #0 aten::addmm" in etconform("compare", "m.py", "-l", "xnnpack").output
    assert "Keep 1 node out" in etconform("fix", "m.py", "-l", "xnnpack").output
    assert etconform("check", "m.py", "--pte=model.pte").status == 0
    assert etconform("reduce", "m.py", "-l", "xnnpack", "--minutes=0.001").status == 0
    assert "'weight_cache_enabled': True" in Path("repro.py").read_text()


BATCH = "[{0: Dim('batch', max=4)}]"
NEEDS = {
    "nothing": (source("return self.layer(x)"), []),
    "overwrites": (
        source("return self.h.copy_(x) * 2", init=buffer("h", "torch.zeros(2, 5, 6)")),
        [],
    ),
    "dynamic": (source("return self.layer(x).mT.flatten(1)", shapes=BATCH), []),
    "splits": (source("return x.chunk(2, -1)[0] * 2", shapes=BATCH), ["fixes a dynamic size"]),
    "spectrum": (source("return torch.fft.rfft(x).abs()"), ["_check_ir_validity=False"]),
    "writes": (
        source(
            "self.h.add_(self.layer(x)); return self.h * 2",
            init=buffer("h", "torch.zeros(2, 5, 6)"),
        ),
        ["requires_grad_(False)", "InitializedMutableBufferPass"],
    ),
}


def test_a_line_is_printed_if_a_plain_script_needs_it(check):
    import torch
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower
    from executorch.runtime import Runtime

    _, results = check({name: text for name, (text, _) in NEEDS.items()}, "-l", "xnnpack", "-j1")
    for name, (_, lines) in NEEDS.items():
        assert results[name]["result"].startswith("SUCCESS"), results[name]["error"]
        printed = [text for text in results[name]["warnings"] if "\n  " in text]
        assert len(printed) == len(lines) and all(map(str.__contains__, printed, lines))
        file = runpy.run_path(f"{name}.py")
        example, shapes = tuple(file["inputs"]()), file["dynamic_shapes"]()
        program = torch.export.export(file["model"](), example, dynamic_shapes=shapes)
        try:
            edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
            method = Runtime.get().load_program(edge.to_executorch().buffer).load_method("forward")
            method.execute([torch.cat(example * 2)] if shapes else example)
            raises = False
        except Exception:
            raises = True
        assert raises == bool(lines), name
