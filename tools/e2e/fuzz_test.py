"""Fuzzes flows with planted faults. The shortest run is one round, so each is the same."""

import itertools
import re
import shlex
from pathlib import Path

from etconform.harness.fuzzer.model import Method, Ref, Step, Tensor, assembled
from etconform.suites.generated import fresh

PLUGIN = """
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class Skewed(PythonRuntime):
    def load(self, program):
        loaded = super().load(program)
        def call(method, inputs):
            outputs = loaded(method, inputs)
            return [t + 1 if "float16" in str(t.dtype) else t for t in outputs]
        return call

FLOWS = [Flow("skewed", executor=Skewed())]
"""
# Its `lower` has one branch, and it is wrong once two methods have been called.
FORGETFUL = """
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow

class Forgetful(PythonRuntime):
    def load(self, program):
        loaded, called = super().load(program), set()
        def call(method, inputs):
            called.add(method)
            return [t + 1 if len(called) > 1 else t for t in loaded(method, inputs)]
        return call

def lower(exported):
    from executorch.exir import EdgeCompileConfig, to_edge
    programs = {name: method.program for name, method in exported.items()}
    if any("linear" in str(program.graph) for program in programs.values()):
        print("a linear layer")
    return to_edge(programs, compile_config=EdgeCompileConfig(_check_ir_validity=False))

FLOWS = [Flow("forgetful", lower=lower, executor=Forgetful())]
"""
TENSORS = {"x0": Tensor("input", (2, 3), 0), "w1": Tensor("weight", (3, 3), 1)}
STEPS = [
    Step("v2", "linear.default", [Ref("x0"), Ref("w1")]),
    Step("v3", "neg.default", [Ref("x0")]),
    Step("v4", "abs.default", [Ref("x0")]),
    Step("v5", "relu.default", [Ref("v2")]),
]
MODELS = [
    assembled(TENSORS, STEPS, [Method((name,)) for name in returned.split()])
    for returned in ("v2", "v3", "v4", "v3 v5")
]
BASELINE = """format: 8
executorch: 1.6.0
platform: linux-x86_64
executor: python
seed: 0
options: none
tier: full
"""
FUZZ = ["fuzz", "--plugin=skewed.py", "-l", "skewed", "--minutes=0.001", "-j2", "--seed=5"]


def test_a_finding_can_be_shrunk_and_is_not_reported_once_known(etconform, monkeypatch):
    # Only samples: each worker has those of one operator.
    for name in ("fresh_model", "mutant"):
        monkeypatch.setattr(fresh, name, lambda *arguments, limits: None)
    Path("skewed.py").write_text(PLUGIN)
    first = etconform(*FUZZ)
    marks = re.findall(r"with: (wrong values from .*)", first.output)
    assert first.status == 1 and len(set(marks)) == len(marks) > 1, first.output

    command = re.search(r"shrink it: etconform (.*float16.*)", first.output)[1]
    assert etconform(*shlex.split(command), "--minutes=0.001").status == 0

    Path("baselines").mkdir()
    # Only the first is what the fuzzer sees: the others have another blame, or a cause.
    listed = [("", "portable", marks[0]), ("", "backend", marks[1])]
    known = "".join(
        f"{cause}OUTPUT_MISMATCH_FAIL | compare | {blame} | {mark}\n  generated/case{number}\n"
        for number, (cause, blame, mark) in enumerate(
            [*listed, ("faults: no_kernel\n", "portable", marks[1])]
        )
    )
    Path("baselines/generated.skewed.txt").write_text(BASELINE + known)
    second = etconform(*FUZZ, "--update_baseline")
    assert re.findall(r"with: (wrong values from .*)", second.output) == marks[1:]
    assert second.status == 0 and "known failures" in second.output
    recorded = Path("baselines/fuzz.skewed.txt").read_text()
    assert sorted(re.findall(r"\| (wrong values from .*)", recorded)) == sorted(marks[1:])
    assert etconform(*FUZZ).status == 0


def test_a_model_is_handed_over_and_the_corpus_has_one_for_each_branch(etconform, monkeypatch):
    models = itertools.cycle(MODELS)
    monkeypatch.setattr(fresh, "fresh_model", lambda seed, limits: next(models))
    monkeypatch.setattr(fresh, "mutant", lambda parent, seed, limits: None)
    monkeypatch.setattr(fresh, "samples_of", lambda number, limits: [])
    Path("forgetful.py").write_text(FORGETFUL)
    fuzz = [
        "fuzz",
        "--plugin=forgetful.py",
        "-l",
        "forgetful",
        "--minutes=0.001",
        "-j1",
        "--corpus=corpus",
    ]
    first = etconform(*fuzz, "--cover=forgetful")
    assert first.status == 1 and "The corpus has 2 models" in first.output, first.output

    command = shlex.split(re.search(r"wrong values(?s:.*?) etconform (check.*)", first.output)[1])
    again = etconform(*command)
    assert again.status == 1 and "output mismatch" in again.output, again.output
    model = Path(command[1]).read_text()
    assert "def method0" in model and model.count(" = aten.") == 1

    kept = set(Path("corpus").iterdir())
    second = etconform(*fuzz, "--cover=forgetful", "--seed=1")
    assert "The corpus has 2 models" in second.output and set(Path("corpus").iterdir()) == kept

    (damaged := kept.pop()).write_text("{")
    third = etconform(*fuzz)
    assert third.status == 2 and f"{damaged} is damaged" in third.output
    assert "Traceback" not in third.output
