"""Shows how sharp the verdict is on whole models, in float32 and in float16."""

import argparse
import functools
from dataclasses import dataclass, replace

import numpy as np
from torch import nn

from etconform.harness import machine
from etconform.harness.authoring.limits import Limits
from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.pipeline.stepwise import Pipeline
from etconform.harness.result import Outcome
from etconform.harness.running import host
from etconform.harness.settings import Settings
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Output
from etconform.harness.verdict.precision import FLOAT16
from etconform.harness.workers import memory
from etconform.harness.workers.isolation import Send, Worker
from etconform.tools.benchmarks.misreading import misread
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

# Each is of another family.
_MODELS = [
    "wav2letter",
    "resnet18",
    "efficientnet_v2_s",
    "mobilenet_v3_small",
    "googlenet",
    "shufflenet_v2_x1_0",
    "alexnet",
    "bert",
    "llama",
    "whisper_encoder",
]
_LEAST_CAUGHT = 0.9


@dataclass(frozen=True)
class _Found:
    gain_caught: bool
    wrecks_caught: bool
    line: str


def _try(named_case: NamedCase, flow: Flow, send: Send) -> None:
    memory.reuse_large_blocks()
    half = Pipeline(named_case, replace(flow, precision=FLOAT16), Settings())
    built = half.build()
    half.reference(built)
    wanted = next(iter(half.expected.values()))[0]

    def passes(values: np.ndarray) -> bool:
        return not compare([Output(wanted.dtype, values)], [wanted]).mismatches

    right = wanted.values
    shuffled = np.random.default_rng(0).permutation(right.ravel()).reshape(right.shape)
    wrecks_caught = passes(right) and not passes(right * 0) and not passes(shuffled)
    kinds = (nn.Conv1d, nn.Conv2d, nn.Linear)
    layers = [name for name, layer in built.module.named_modules() if isinstance(layer, kinds)]
    middle = layers[len(layers) // 2]
    misread(f"{middle}.weight", lambda weight: weight * 1.01)
    result = Pipeline(named_case, flow, Settings()).run()
    caught = result.result == Outcome.OUTPUT_MISMATCH_FAIL
    line = (
        f"1% in {middle} {'caught' if caught else 'MISSED'} at "
        f"{result.outputs[0].budget_used:.3g} of the budget. In float16"
        f"{', where a pass is weak' * wanted.weak}, zeros and a shuffle "
        f"{'fail' if wrecks_caught else 'DO NOT BOTH FAIL'}"
    )
    send(_Found(caught, wrecks_caught, line))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=_MODELS)
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 3))
    args = parser.parse_args()
    flow = catalog.Flows().by_name["xnnpack"]
    named_cases = [catalog.find(f"models/{name}", Limits()) for name in args.models]
    host.start(flow, Settings(), warm=True)
    found: list[_Found] = []
    for at in range(0, len(named_cases), args.jobs):
        batch = named_cases[at : at + args.jobs]
        workers = [Worker(functools.partial(_try, case, flow), "fork") for case in batch]
        for named_case, worker in zip(batch, workers, strict=True):
            found += worker.until_done()
            print(f"{named_case.id}: {worker.last_words if worker.death else found[-1].line}")
    gains, wrecks = sum(f.gain_caught for f in found), sum(f.wrecks_caught for f in found)
    print(
        f"Of {len(named_cases)} models: the gain is caught in {gains}, and both wrecks in {wrecks}."
    )
    enough = gains >= _LEAST_CAUGHT * len(named_cases) and wrecks == len(named_cases)
    return execution.AS_EXPECTED if enough else execution.FINDING


if __name__ == "__main__":
    app.exit_with(main)
