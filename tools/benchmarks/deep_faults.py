"""Plants faults in one middle layer of deep networks, and counts the catches and false alarms."""

import argparse
import dataclasses
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from etconform.harness import machine
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.tools.benchmarks.deep_cases import DeepCase, layers_of, recording
from etconform.tools.benchmarks.deep_networks import NETWORKS, RANDOM
from etconform.tools.benchmarks.layer_faults import FAULTS
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_LEAST_NAMED = 0.95
_PRECISIONS = {
    "float32": ("xnnpack", torch.float32),
    "float16": ("xnnpack", torch.float16),
    "static_int8": ("xnnpack_static_int8_per_channel", torch.float32),
    "dynamic_int8": ("xnnpack_dynamic_int8_per_channel", torch.float32),
}
_OURS, _NAMED = "etconform", "etconform, segment named"
_norm = np.linalg.norm

# Whether each usual test accepts an output, given the reference. The last is ExecuTorch's suite's.
_OTHER_JUDGES: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
    "cosine 0.99": lambda got, want: np.vdot(got, want) > 0.99 * _norm(got) * _norm(want),
    "SQNR 20 dB": lambda got, want: _norm(want) >= 10 * _norm(got - want),
    "fixed tolerance": lambda got, want: np.allclose(got, want, rtol=0.04, atol=0.1),
}


@dataclass
class _Tally:
    """Of one precision. An error is a run that says nothing of any judge."""

    clean: int = 0
    weak: int = 0
    planted: int = 0
    no_effect: int = 0
    no_layer: int = 0
    alarms: Counter[str] = field(default_factory=Counter)
    caught: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def good(self) -> bool:
        enough = self.caught[_NAMED] >= _LEAST_NAMED * self.planted
        return enough and not (self.alarms[_OURS] or self.weak or self.errors)

    def add_clean(self, case: DeepCase, result: Result) -> str:
        self.clean += 1
        self.weak += result.weak
        if case.kept("output") is not None:
            self.alarms.update(_objections(case))
        if not result.result.passed:
            self.alarms.update([_OURS, _NAMED])
            line = f"FALSE ALARM: {result.result.name}: {result.error}"
        elif result.weak:
            line = "WEAK pass"
        else:
            return f"{case.model}, seed {case.seed}: pass"
        self.misses.append(f"{case.model}, seed {case.seed}: {line}")
        return self.misses[-1]

    def add_planted(self, case: DeepCase, clean: DeepCase, result: Result) -> str:
        title = f"{case.model}, {case.fault} in {case.layer}"
        if error := _why_not_planted(case, result):
            self.errors.append(f"{title}: ERROR: {error}")
            return self.errors[-1]
        if np.array_equal(case.kept("output"), clean.kept("output")):
            self.no_effect += 1
            return f"{title}: left out, since it changes no bit of the output"
        self.planted += 1
        segments = result.segments
        named = segments.wrong[0].modules if segments and segments.wrong else []
        judges = _objections(case)
        if result.result != Outcome.OUTPUT_MISMATCH_FAIL:
            verdict = f"MISSED{', as a weak pass' * result.weak}"
        elif _involved(case) & set(named):
            verdict, judges = "caught and named", [*judges, _OURS, _NAMED]
        else:
            verdict = f"caught, but NAMED {', '.join(named) or 'NO SEGMENT'}"
            judges.append(_OURS)
        self.caught.update(judges)
        got, want = _outputs(case)
        line = f"{title}, {20 * np.log10(_norm(want) / _norm(got - want)):.1f} dB: {verdict}"
        if _NAMED not in judges:
            self.misses.append(line)
        return line

    def show(self, precision: str) -> None:
        print(f"\n{precision:26}{'caught':>12}{'false alarms':>16}")
        for judge in (_OURS, _NAMED, *_OTHER_JUDGES):
            caught = f"{self.caught[judge]} of {self.planted}"
            print(f"  {judge:24}{caught:>12}{f'{self.alarms[judge]} of {self.clean}':>16}")
        print(f"  Weak passes: {self.weak} of {self.clean} clean runs.")
        print(f"  Left out: {self.no_effect} with no effect, {self.no_layer} that fit no layer.")
        for line in (*self.misses, *self.errors):
            print(f"  {line}")


def _outputs(case: DeepCase) -> tuple[np.ndarray, np.ndarray]:
    """The program's, and the reference that ExecuTorch's suite would hold it to."""
    got, quantized = case.kept("output"), case.kept("quantized")
    want = case.kept("eager") if quantized is None else quantized
    assert got is not None and want is not None
    return got, want


def _objections(case: DeepCase) -> list[str]:
    return [name for name, accepts in _OTHER_JUDGES.items() if not accepts(*_outputs(case))]


def _why_not_planted(case: DeepCase, result: Result) -> str | None:
    compared = result.result.passed or result.result == Outcome.OUTPUT_MISMATCH_FAIL
    if not compared or case.kept("output") is None:
        return f"{result.result.name}: {result.error}"
    sightings = case.sightings()
    applied = [case.fault in seen.faults for seen in sightings if seen.path == case.layer]
    # A fault of a fusion, or of an activation, may vanish where the network is cut.
    if not applied or not applied[0]:
        return "the fault was not applied to the uncut network"
    return None


def _involved(case: DeepCase) -> set[str | None]:
    """The modules of which a rightly named segment has one."""
    if case.fault == "fused":
        return {case.layer, next(s.fused_with for s in case.sightings() if s.path == case.layer)}
    if case.fault == "ignored_activation":
        modules = dict(NETWORKS[case.model].make().named_modules())
        later = list(modules)[list(modules).index(str(case.layer)) :]
        activations = (p for p in later if type(modules[p]).__module__.endswith(".activation"))
        return {case.layer, next(activations)}
    return {case.layer}


def _draw_layer(clean: DeepCase, fault: str, seed: str) -> str | None:
    """One in the middle half to which the fault applies, and a quantized one if there is any."""
    paths = list(layers_of(NETWORKS[clean.model].make()))
    quarter = len(paths) // 4
    uncut = {seen.path: seen for seen in reversed(clean.sightings())}
    middle = [uncut[path] for path in paths[quarter:-quarter] if path in uncut]
    fitting = [seen for seen in middle if fault in seen.faults]
    fitting = [seen for seen in fitting if seen.quantized] or fitting
    return random.Random(seed).choice(fitting).path if fitting else None


def _run(cases: Sequence[DeepCase], flow: Flow, jobs: int) -> Iterator[tuple[DeepCase, Result]]:
    by_name = {case.name: case for case in cases}
    named_cases = [case.named_case() for case in cases]
    for result in runner.run(named_cases, flow, Settings(jobs=jobs, blame=False)) if cases else ():
        yield by_name[result.case], result


def _measure(precision: str, args: argparse.Namespace, folder: Path) -> _Tally:
    name, dtype = _PRECISIONS[precision]
    flow, tally = recording(catalog.Flows().by_name[name]), _Tally()
    clean = [DeepCase(folder, m, dtype, seed) for m in args.models for seed in range(args.seeds)]
    for case, result in _run(clean, flow, args.jobs):
        print(f"{precision}: {tally.add_clean(case, result)}", flush=True)
    # The first seed's run shows where each fault applies, and what the output is without it.
    first = {case.model: case for case in clean if case.seed == 0}
    faults = [fault for fault in args.faults if flow.quantizes or fault != "zero_point"]
    planted = []
    for model, case in first.items():
        for fault in faults:
            if layer := _draw_layer(case, fault, f"{model} {precision} {fault} {args.draw}"):
                planted.append(dataclasses.replace(case, fault=fault, layer=layer))
            else:
                tally.no_layer += 1
                print(f"{precision}: {model}, {fault}: left out, since it fits no middle layer")
        if not case.sightings():
            tally.errors.append(f"{model}: ERROR: the compiler met none of its layers")
    for case, result in _run(planted, flow, args.jobs):
        print(f"{precision}: {tally.add_planted(case, first[case.model], result)}", flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, names in (("models", NETWORKS), ("precisions", _PRECISIONS), ("faults", FAULTS)):
        parser.add_argument(f"--{flag}", nargs="*", choices=list(names), default=list(names))
    # A test has no network.
    parser.set_defaults(models=list(RANDOM))
    parser.add_argument("--seeds", type=int, default=5, help="for the networks with no fault")
    parser.add_argument("--draw", type=int, default=0, help="the seed that chooses the layers")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    args = parser.parse_args()
    if min(args.seeds, args.jobs, len(args.models), len(args.precisions)) < 1:
        parser.error("it takes at least one seed, job, model and precision")
    args.models, args.faults = dict.fromkeys(args.models), dict.fromkeys(args.faults)
    tallies = {}
    for precision in args.precisions:
        with tempfile.TemporaryDirectory() as folder:
            tallies[precision] = _measure(precision, args, Path(folder))
    for precision, tally in tallies.items():
        tally.show(precision)
    good = all(tally.good for tally in tallies.values())
    return execution.AS_EXPECTED if good else execution.FINDING


if __name__ == "__main__":
    app.exit_with(main)
