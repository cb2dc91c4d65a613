"""Times programs that have no model, on inputs that are made up or given. Nothing is compared."""

import itertools
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type

from etconform.devtools_compare.profiling import times
from etconform.devtools_compare.profiling.recording import Recorder
from etconform.harness.authoring import input_files
from etconform.harness.cost.anatomy import Anatomy, Ratio, Timing
from etconform.harness.errors import BadCase
from etconform.harness.execute import run_program
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.requirements import Requirements
from etconform.harness.result import Stage
from etconform.harness.stages.program_file import ProgramFile
from etconform.harness.tracker import Tracker

_CALLS, _LEAST_CALLS, _SECONDS = 16, 4, 1.0
# A round loads both programs anew, and makes pairs of calls.
_LEAST_ROUNDS, _MOST_ROUNDS, _RACE_SECONDS = 10, 60, 4.0
_MOST_PAIRS, _ROUND_SECONDS = 20, 0.05
_CONFIDENCE = 0.99


@dataclass(frozen=True)
class Method:
    """One method of a finished program, with a call of it."""

    prepared: Prepared

    @classmethod
    def of(
        cls,
        path: Path,
        data_files: Sequence[Path],
        program: ProgramFile,
        name: str,
        inputs: list[Any],
    ) -> "Method":
        calls, kernels = [PreparedCall(name, name, inputs)], program.kernels([name])
        if any(kernel.startswith("quantized_decomposed::") for kernel in kernels):
            import executorch.kernels.quantized  # noqa: F401
        requirements = Requirements(bool(program.backends()), prebuilt=True)
        return cls(
            Prepared(path, [name], kernels, calls, requirements, data_files=tuple(data_files))
        )

    def seconds(self, executor: Executor, tracker: Tracker) -> Iterator[float]:
        """Of call after call, on one load. A later refusal ends them, since a cache may be full."""
        clock, again = tracker.for_timing(), itertools.repeat(self.prepared.calls[0])
        for number, (_, outputs) in enumerate(run_program(self.prepared, executor, clock, again)):
            if isinstance(outputs, Failure):
                if number:
                    return
                raise outputs
            yield clock.facts.times.pop(Stage.RUN)


def inputs_for(
    plan: schema.ExecutionPlan, files: Sequence[Path], other: schema.ExecutionPlan | None = None
) -> list[Any]:
    """A dynamic size is at its bound, or at the `other` program's size if that is less."""
    declared = [plan.values[place].val for place in plan.inputs]
    others = [other.values[place].val for place in other.inputs] if other else []
    generator = torch.Generator().manual_seed(0)
    made = [
        _made_up(*pair, generator)
        for pair in zip(declared, [*others, *declared[len(others) :]], strict=False)
    ]
    if files:
        places = {f"input_{at}": at for at, value in enumerate(made) if torch.is_tensor(value)}
        (source, tensors), *more = input_files.calls(files, len(places))
        if more:
            raise BadCase("one call is timed, and --inputs has several")
        for name, tensor in input_files.by_name(source, tensors, list(places), ()).items():
            made[places[name]] = tensor
    return made


def timed(method: Method, runtime: PythonRuntime, anatomy: Anatomy, tracker: Tracker) -> Timing:
    recorder, calls = Recorder.like(runtime), dict[int, float]()
    for number, seconds in enumerate(itertools.islice(method.seconds(recorder, tracker), _CALLS)):
        calls[number] = seconds
        if len(calls) >= _LEAST_CALLS and sum(calls.values()) > _SECONDS:
            break
    return times.timed(method.prepared.methods[0], calls, recorder, anatomy)


def raced(new: Method, old: Method, executor: Executor, tracker: Tracker) -> Ratio:
    """Calls within one load share its luck, so each round counts as one observation."""
    started, rounds = time.monotonic(), list[list[tuple[float, float]]]()
    while len(rounds) < _MOST_ROUNDS:
        if len(rounds) % 2:
            rounds.append([(b, a) for a, b in _round(old, new, executor, tracker)])
        else:
            rounds.append(_round(new, old, executor, tracker))
        is_late = time.monotonic() - started > _RACE_SECONDS
        if is_late and len(rounds) >= _LEAST_ROUNDS and not len(rounds) % 2:
            break
    ratios = sorted(statistics.median(a / b for a, b in pairs) for pairs in rounds)
    medians = map(statistics.median, zip(*itertools.chain(*rounds), strict=True))
    name, rank = new.prepared.methods[0], _rank(len(ratios))
    figures = statistics.median(ratios), ratios[rank], ratios[-1 - rank]
    shapes = [[getattr(v, "shape", v) for v in m.prepared.calls[0].inputs] for m in (new, old)]
    note = "" if shapes[0] == shapes[1] else "Their inputs differ in shape."
    return Ratio(name, next(medians), next(medians), *figures, len(rounds), note)


def _round(
    first: Method, second: Method, executor: Executor, tracker: Tracker
) -> list[tuple[float, float]]:
    """The two take turns. The pair that warms them up counts only if there is no other."""
    pairs: list[tuple[float, float]] = []
    for pair in zip(*(one.seconds(executor, tracker) for one in (first, second)), strict=False):
        pairs.append((max(pair[0], 1e-6), max(pair[1], 1e-6)))
        if len(pairs) > _MOST_PAIRS or sum(map(sum, pairs[1:])) > _ROUND_SECONDS:
            break
    return pairs[1:] or pairs


def _rank(count: int) -> int:
    """Of the observation that bounds the median's interval, by the sign test."""
    tails = itertools.accumulate(math.comb(count, k) / 2**count for k in range(count))
    return max(0, sum(2 * tail <= 1 - _CONFIDENCE for tail in tails) - 1)


def _made_up(declared: Any, other: Any, generator: torch.Generator) -> Any:
    """Integers are zero, since they may be indices."""
    if not isinstance(declared, schema.Tensor):
        return next(iter(vars(declared).values()), None)
    sizes, dtype = list(declared.sizes), get_scalar_type(declared.scalar_type)
    if declared.shape_dynamism and len(getattr(other, "sizes", ())) == len(sizes):
        sizes = list(map(min, sizes, other.sizes))
    tensor = torch.empty_permuted(sizes, list(declared.dim_order), dtype=dtype)
    if dtype.is_floating_point or dtype.is_complex:
        return tensor.copy_(torch.randn(sizes, generator=generator))
    return tensor.fill_(dtype == torch.bool)
