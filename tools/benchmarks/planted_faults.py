"""Plants faults in XNNPACK's compile step, and counts the catches and the false alarms."""

import argparse
import copy
import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from etconform.harness import machine
from etconform.harness.baselines import baseline
from etconform.harness.case import Case, NamedCase
from etconform.harness.checks.subject import Subject
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline import path
from etconform.harness.result import Check, Outcome, Result
from etconform.harness.running import runner
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.stages import build, export, lower
from etconform.harness.tier import Tier
from etconform.harness.workers.isolation import Send, Worker
from etconform.tools.benchmarks.faults import FAULTS, Fault
from etconform.tools.cli import app
from etconform.tools.driver import catalog, execution

_LEAST_CAUGHT = 0.95

# What ExecuTorch's own suite allows.
_ATOL, _RTOL = 0.1, 0.04


def _partitioners() -> list[Any]:
    """XNNPACK's, with scalars inside the partition too, so that a twin has the same inputs."""
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir.backend.utils import tag_constant_data

    class WithConstants(XnnpackPartitioner):
        def partition(self, exported_program: Any) -> Any:
            partitioned = super().partition(exported_program)
            tag_constant_data(partitioned.tagged_exported_program)
            return partitioned

    return [WithConstants()]


def _plant(fault: Fault, case: Case, flow: Flow) -> None:
    """From here on, this process's XNNPACK compiler has the fault."""
    from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
    from executorch.exir.backend.backend_details import PreprocessResult
    from executorch.exir.lowered_backend_module import get_lowered_backend_modules

    compile_partition = XnnpackBackend.preprocess
    if edit := fault.edit:

        def faulty(partition: Any, specs: Any) -> Any:
            edit(partition)
            return compile_partition(partition, specs)

        XnnpackBackend.preprocess = faulty
        return
    twin = build.build(NamedCase("twin", functools.partial(_twin, fault, case)), 0)
    edge = lower.lower(export.export(twin), flow)
    assert not lower.count(lower.graphs(edge)).undelegated
    [lowered] = get_lowered_backend_modules(edge.exported_program().graph_module)
    assert len(lowered.original_module.graph_signature.user_inputs) == 1
    wrong = PreprocessResult(lowered.processed_bytes, {}, lowered.named_data_store_output)
    XnnpackBackend.preprocess = lambda partition, specs: wrong


def _twin(fault: Fault, case: Case) -> Case:
    model: Any = copy.deepcopy(case.model)
    if fault.misreads:
        path, change = fault.misreads
        owner_path, _, name = path.rpartition(".")
        value = getattr(owner := model.get_submodule(owner_path), name)
        if isinstance(value, torch.Tensor):
            value.data = change(value.data).to(value.dtype).contiguous()
        else:
            setattr(owner, name, change(value))

    class Twin(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model
            self.gain = torch.nn.Parameter(torch.tensor(fault.gain or 0.0, dtype=fault.model.dtype))

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            output = fault.instead(self.model, x)
            return output if fault.gain is None else output * self.gain

    return Case(Twin(), case.inputs)


def _try(fault: Fault, flow: Flow, send: Send) -> None:
    """Sends our result, and whether the fixed tolerance objects to the same output."""
    torch.manual_seed(0)
    case = fault.model.case()
    flow = dataclasses.replace(flow, partitioners=_partitioners)
    _plant(fault, case, flow)
    within: list[bool] = []

    def fixed_tolerance(subject: Subject) -> Iterable[Failure]:
        # A fault that keeps the program from running would be caught by anything.
        [[got]], [expected] = subject.outputs.values(), subject.prepared.calls[0].expected
        within.append(np.allclose(got.values, expected.values, _RTOL, _ATOL))
        return ()

    named = NamedCase(fault.model.name, lambda: case, checks={Check.REFERENCE: fixed_tolerance})
    result = path.run_case(named, flow, Settings(segments=False))
    assert within and not result.undelegated_ops, result
    send((result, not all(within)))


def count_catches(flows: dict[str, Flow]) -> bool:
    host.set_up(flows["xnnpack"], Settings())
    host.warm_up(flows["xnnpack"], Settings())
    ours = fixed = planted = 0
    for fault in FAULTS:
        worker = Worker(
            functools.partial(_try, fault, flows[fault.model.flow]), "fork", timeout=300
        )
        messages = list(worker.until_done())
        if worker.death:
            print(f"{fault.name}: could not be planted: {worker.last_words}")
            continue
        [(result, beyond_fixed)] = messages
        planted += 1
        caught = result.result == Outcome.OUTPUT_MISMATCH_FAIL
        ours, fixed = ours + caught, fixed + beyond_fixed
        print(
            f"{fault.name:42}{'caught' if caught else 'MISSED'} at "
            f"{result.outputs[0].budget_used:8.3g} of the budget; "
            f"fixed tolerance: {'caught' if beyond_fixed else 'missed'}"
        )
    print(f"Of {planted} planted faults, etconform caught {ours}; the fixed tolerance, {fixed}.")
    return planted == len(FAULTS) and ours >= _LEAST_CAUGHT * planted


def count_alarms(title: str, results: Sequence[Result]) -> bool:
    alarms = [result for result in results if not result.result.passed]
    for alarm in alarms:
        print(f"ALARM  {alarm.case}  {alarm.result.name}\n{alarm.error}")
    most = max(output.budget_used or 0 for result in results for output in result.outputs)
    used = f"at most {most:.2f} of a budget used"
    print(f"{title}: {len(alarms)} false alarms in {len(results)}; {used}.")
    return not alarms


def without_faults(flows: dict[str, Flow], seeds: int, jobs: int) -> list[Result]:
    results: list[Result] = []
    models = dict.fromkeys(fault.model for fault in FAULTS)
    for name in dict.fromkeys(model.flow for model in models):
        # A case's seed follows from its name.
        named_cases = [
            NamedCase(f"{model.name}-{number}", model.case)
            for model in models
            if model.flow == name
            for number in range(seeds)
        ]
        results += runner.run(named_cases, flows[name], Settings(jobs=jobs))
    return results


def core_tier(flow: Flow, seeds: int, jobs: int) -> list[Result]:
    """The core cases in which the baseline knows no fault, on seeds other than the baseline's."""
    assert flow.baselines
    known = baseline.read(flow.baselines / f"operators.{flow.name}.txt").entries
    named_cases = [
        named_case
        for named_case in catalog.named_cases("operators")
        if named_case.tier <= Tier.CORE
        and all(entry.finding.outcome.passed for entry in known.get(named_case.id, ()))
    ]
    runs = (runner.run(named_cases, flow, Settings(seed, jobs)) for seed in range(1, seeds + 1))
    return [result for run in runs for result in run]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="for the models with no fault")
    parser.add_argument("--core_seeds", type=int, default=3, help="for the core tier")
    parser.add_argument("--jobs", type=int, default=min(machine.cores(), 8))
    args = parser.parse_args()
    flows = catalog.Flows().by_name
    good = []
    if args.seeds:
        results = without_faults(flows, args.seeds, args.jobs)
        good.append(count_alarms(f"The same models with no fault, {args.seeds} seeds", results))
    if args.core_seeds:
        results = core_tier(flows["xnnpack"], args.core_seeds, args.jobs)
        good.append(count_alarms(f"The core tier, {args.core_seeds} seeds", results))
    good.append(count_catches(flows))
    return execution.AS_EXPECTED if all(good) else execution.FINDING


if __name__ == "__main__":
    app.exit_with(main)
