"""Fuzzes a flow with a planted fault. The shortest run is one round, so each is the same."""

import re
import shlex
from pathlib import Path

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
BASELINE = """format: 1
executorch: 1.6.0
platform: linux-x86_64
executor: python
seed: 0
options: none
tier: full
"""
FUZZ = ["fuzz", "--plugin=skewed.py", "-l", "skewed", "--minutes=0.001", "-j1", "--seed=5"]


def test_a_finding_can_be_shrunk_and_is_not_reported_once_known(etconform):
    Path("skewed.py").write_text(PLUGIN)
    first = etconform(*FUZZ)
    marks = re.findall(r"with: (wrong values from .*)", first.output)
    assert first.status == 1 and len(set(marks)) == len(marks) > 1, first.output

    command = re.search(r"shrink it: etconform (.*float16.*)", first.output)[1]
    assert etconform(*shlex.split(command), "--minutes=0.001").status == 0

    Path("baselines").mkdir()
    known = f"OUTPUT_MISMATCH_FAIL | compare | backend | {marks[0]}\n  generated/any\n"
    Path("baselines/generated.skewed.txt").write_text(BASELINE + known)
    second = etconform(*FUZZ, "--update_baseline")
    assert re.findall(r"with: (wrong values from .*)", second.output) == marks[1:]
    assert second.status == 0 and "known failures" in second.output
    recorded = Path("baselines/fuzz.skewed.txt").read_text()
    assert sorted(re.findall(r"\| (wrong values from .*)", recorded)) == sorted(marks[1:])
    assert etconform(*FUZZ).status == 0
