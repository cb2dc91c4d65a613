"""Whether `profile` puts a planted cause first, the gate catches it, and timing can be believed."""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from etconform.tools.benchmarks.measure import ETCONFORM, measure
from etconform.tools.benchmarks.planted_costs import PLANTED

_CASE_FILE = """
from etconform.tools.benchmarks.planted_costs import PLANTED

_case = PLANTED[{name!r}].build({is_planted})

def model(): return _case.model
def inputs(): return _case.inputs
def dynamic_shapes(): return _case.dynamic_shapes
def methods(): return _case.methods
"""
_CONVOLUTIONS = """
import torch
from torch import nn

def model(): return nn.Sequential(*(nn.Conv2d(32, 32, 3, padding=1) for _ in range({count})))
def inputs(): return (torch.randn(1, 32, 48, 48),)
"""
# It times the steps that measure, which a second run without them could not tell from noise.
_TRAINED = """
import functools, time

from etconform.harness.checks import checking
from etconform.harness.cost.measuring import Measure
from etconform.harness.result import Check
from etconform.tools.driver import catalog

def _timed(function):
    def timed(*arguments):
        started = time.perf_counter()
        found = list(function(*arguments) or ())
        with open("measuring.txt", "a") as log:
            print(time.perf_counter() - started, file=log)
        return found
    return timed

Measure.lowered, Measure.serialized = _timed(Measure.lowered), _timed(Measure.serialized)
for _check in (Check.TIMING, Check.QUALITY):
    checking._CHECKS[_check] = _timed(checking._CHECKS[_check])

@functools.cache
def _case():
    return next(c for c in catalog.named_cases("pretrained") if c.id == "pretrained/{name}").build()

def model(): return _case().model
def inputs(): return _case().inputs
def dynamic_shapes(): return _case().dynamic_shapes
"""
_MODELS = ("minilm", "distilgpt2", "vit_base", "wav2vec2")
_MOST_ADDED = 0.2
_LEAST_FIRST, _RERUNS, _TRIES = 18, 50, 20
_QUICK = ("--explore=off", "--segments=off")


def etconform(*words: str) -> str:
    return measure([*ETCONFORM, *words], Path.cwd(), (0, 1)).output


def write(folder: str, name: str, is_planted: bool) -> Path:
    (path := Path(folder, f"{name}.py")).parent.mkdir(exist_ok=True)
    path.write_text(_CASE_FILE.format(name=name, is_planted=is_planted))
    return path


def first() -> bool:
    count = alike = 0
    for name, planted in PLANTED.items():
        shown = etconform("profile", str(write("first", name, True)), "-l", planted.flow)
        found = re.search(r"^  1\. (.*?)(?=^  2\. |^$)", shown, re.MULTILINE | re.DOTALL)
        text = " ".join((found[1] if found else shown).split())
        count += (is_first := planted.culprit in text)
        alike += is_first and text.lower().startswith(planted.resource)
        print(
            f"{'first' if is_first else 'MISSED':6} {name} ({planted.resource}): {text}", flush=True
        )
    print(f"The planted cause came first in {count} of {len(PLANTED)}.")
    print(f"In {alike}, that was for the resource that it was planted to waste.")
    return count >= _LEAST_FIRST


def gate() -> bool:
    caught = named = compared = 0
    for flow in dict.fromkeys(planted.flow for planted in PLANTED.values()):
        names = [name for name, planted in PLANTED.items() if planted.flow == flow]
        for is_planted, flag in ((False, "--update_baseline"), (True, "--seed=0")):
            for name in names:
                write(flow, name, is_planted)
            etconform(
                "run", f"./{flow}", "-l", flow, *_QUICK, flag, f"--results={is_planted}.jsonl"
            )
        changes = etconform("diff", "False.jsonl", "True.jsonl")
        for result in map(json.loads, Path("True.jsonl").read_text().splitlines()[1:]):
            growth = result["growth"]
            caught += bool(growth) and result["standing"] != "as expected"
            named += any("planted" in text for text in growth)
            compared += bool(growth) and all(text in changes for text in growth)
            print(result["case"], result["standing"], *growth, sep="\n    ", flush=True)
    print(f"Of {len(PLANTED)}, the gate caught {caught} and named the module in {named}.")
    print(f"diff said the same of {compared}.")
    return caught == compared == len(PLANTED)


def reruns() -> bool:
    """Each run has one model of its own, in turn."""
    names, alarms = [name for name, planted in PLANTED.items() if planted.flow == "xnnpack"], 0
    for name in names:
        write("reruns", name, False)
    words = ("run", "./reruns", "-l", "xnnpack", *_QUICK)
    etconform(*words, "--update_baseline")
    with _busy():
        for number in range(_RERUNS):
            ran = etconform(*words, "-f", f"/{names[number % len(names)]}$")
            if "Not as expected" in ran or "no costs" in ran or "of 1" not in ran:
                alarms += 1
                print(ran, flush=True)
    print(f"The gate raised {alarms} alarms in {_RERUNS} reruns on a busy machine.")
    return not alarms


def against() -> bool:
    """Six equal layers take a fifth longer than five."""
    for count in (5, 6):
        Path(f"m{count}.py").write_text(_CONVOLUTIONS.format(count=count))
        etconform("fix", f"m{count}.py", "-l", "xnnpack", "--explore=off", "-o", f"m{count}.pte")
    said = {}
    for new in ("m5.pte", "m6.pte"):
        outputs = (etconform("profile", new, "--against=m5.pte") for _ in range(_TRIES))
        said[new] = [re.findall(r"^forward: (.*)", output, re.MULTILINE)[0] for output in outputs]
        print(*said[new], sep="\n", flush=True)
    different = sum(not text.startswith("no clear") for text in said["m5.pte"])
    slower = sum(text.startswith("slower") for text in said["m6.pte"])
    print(f"In {_TRIES} tries each: a fifth slower was seen in {slower}.")
    print(f"Identical programs were called different in {different}.")
    return slower == _TRIES and different <= 1


def overhead() -> bool:
    shares, log = [], Path("measuring.txt")
    for name in _MODELS:
        Path(f"{name}.py").write_text(_TRAINED.format(name=name))
        log.write_text("")
        ran = measure([*ETCONFORM, "check", f"{name}.py", "-l", "xnnpack"], Path.cwd())
        measuring = sum(map(float, log.read_text().split()))
        shares.append(measuring / (ran.seconds - measuring))
        print(
            f"{name}: measuring adds {shares[-1]:.0%} to {ran.seconds - measuring:.0f} s.",
            flush=True,
        )
    return max(shares) <= _MOST_ADDED


@contextlib.contextmanager
def _busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def main() -> int:
    parts: dict[str, Callable[[], bool]] = {
        f.__name__: f for f in (first, gate, reruns, against, overhead)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        are_met = [parts[name]() for name in chosen]
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main())
