"""A pack: a case made of samples, which share one program since most of lowering is fixed cost.

A pack vouches only if all of it is right. Each other sample is run alone, for its true result.
"""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from etconform.harness import execute
from etconform.harness.case import NamedCase
from etconform.harness.executor import NoKernel
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.processors.placing import placed
from etconform.harness.result import Result
from etconform.harness.scheduling import attribution
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, reference
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.lower import Delegation
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output


@dataclass(frozen=True)
class _Member:
    place: int
    model: Model
    result: Result

    @property
    def output_count(self) -> int:
        return len(next(iter(self.model.expected.values())))


class _Together(torch.nn.Module):
    def __init__(self, members: Sequence[_Member]) -> None:
        super().__init__()
        self.parts = torch.nn.ModuleList(member.model.built.module for member in members)

    def forward(self, *inputs: tuple[Any, ...]) -> list[Any]:
        return [part(*own) for part, own in zip(self.parts, inputs, strict=True)]


def run(
    cases: Sequence[NamedCase], flow: Flow, settings: Settings
) -> Iterator[tuple[int, list[Result] | None]]:
    """A sample's place with its pass on each processor, or with None if it must run alone.

    What has not been yielded when this ends or dies is the caller's to split up.
    """
    members = []
    for place, case in enumerate(cases):
        if member := _member(place, case, flow, settings):
            members.append(member)
        else:
            yield place, None
    while len(members) > 1:
        with tempfile.TemporaryDirectory() as folder:
            passes = _attempt(members, flow, settings, Path(folder))
        if passes is None:
            return
        # A fault may strike one place in a program, and so spare the others only here.
        whole = len(passes) == len(members)
        for member in members:
            if whole or member.place not in passes:
                yield member.place, passes.get(member.place)
        members = [] if whole else [member for member in members if member.place in passes]


def _member(place: int, case: NamedCase, flow: Flow, settings: Settings) -> _Member | None:
    tracker = Tracker(Result(case.id, flow.name, dict(case.params)), flow.delegates)
    try:
        model = prepare.answered(prepare.built(case, flow, settings, tracker), flow, tracker)
    except Failure:
        return None
    first, *more = calls = model.built.input_sets
    if flow.export or model.is_quantized or any(call.carried for call in calls):
        return None
    if any(call.method != FORWARD or call.kwargs for call in calls):
        return None
    if model.built.dynamic_shapes(first) or not all(map(torch.is_tensor, first.leaves())):
        return None
    if any(_form(call) != _form(first) for call in more):
        return None
    # Some faults of lowering depend on how constants are numbered, which a pack would change.
    with _Constants() as constants, torch.no_grad():
        reference.copied(model.built.module)(*first.copy().args)
    return None if constants.made else _Member(place, model, tracker.result)


def _form(call: InputSet) -> Any:
    leaves = [(x.shape, x.dtype) if torch.is_tensor(x) else None for x in call.leaves()]
    return leaves, pytree.tree_structure(call.args)


class _Constants(TorchDispatchMode):
    """Notices `torch.tensor`, whose result export lifts into the program."""

    made = False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.made |= op is torch.ops.aten.lift_fresh.default
        return op(*args, **(kwargs or {}))


def _attempt(
    members: list[_Member], flow: Flow, settings: Settings, folder: Path
) -> dict[int, list[Result]] | None:
    """The members that nothing speaks against, by place. None if the pack failed as a whole."""
    pack, shares = Tracker.aside(flow.delegates), list[Delegation]()
    counts = [member.output_count for member in members]
    rounds = [_round(members, n) for n in range(max(len(m.model.expected) for m in members))]

    def share_out(edge: Any) -> None:
        shares.extend(attribution.by_outputs(lower.graphs(edge)[FORWARD], counts))

    try:
        model = prepare.traced(Model(BuiltCase(_Together(members), rounds[:1])), pack)
        model = replace(model, built=replace(model.built, input_sets=rounds))
        prepared = prepare.lowered(model, flow, folder, pack, share_out)
        flows = {cpu: placed(flow, cpu) for cpu in settings.cpus}
        outputs = {cpu: execute.outputs_of(prepared, f.executor, pack) for cpu, f in flows.items()}
    except attribution.Entangled:
        return None
    except Failure as failure:
        if not isinstance(failure.__cause__, NoKernel):
            return None
        absent = {name.partition(".")[0] for name in failure.__cause__.operators}
        rest = {
            member.place: [member.result]
            for member, share in zip(members, shares, strict=True)
            if not absent & {name.partition(".")[0] for name in share.undelegated}
        }
        return rest if len(rest) < len(members) else None
    if any(len(of_round) != sum(counts) for own in outputs.values() for of_round in own):
        return None
    parts = len(members) * len(flows)
    times = {stage: round(t / parts, 6) for stage, t in pack.result.times.items()}
    results: dict[int, list[Result]] = {member.place: [] for member in members}
    for member, share, end in zip(members, shares, itertools.accumulate(counts), strict=True):
        for cpu, of_cpu in outputs.items():
            own = [of_round[end - member.output_count : end] for of_round in of_cpu]
            results[member.place].append(_judged(member, own, share, times, flows[cpu]).on(cpu))
    return {place: own for place, own in results.items() if all(r.result.passed for r in own)}


def _judged(
    member: _Member,
    outputs: Sequence[Sequence[Output]],
    share: Delegation,
    times: dict[str, float],
    flow: Flow,
) -> Result:
    assert flow.executor
    before = member.result
    result = replace(before, input_sets=dict(before.input_sets), times=before.times | times)
    result.packed = True
    execute.note_executor(result, flow.executor)
    share.note_in(result)
    ran = zip(member.model.calls, outputs, strict=False)
    tracker = Tracker(result, flow.delegates)
    execute.judge(ran, member.model.requirements(flow), flow.executor, tracker)
    return result


def _round(members: Sequence[_Member], number: int) -> InputSet:
    """Each member's call of that number. One with no more repeats its first, unjudged."""
    own = (member.model.built.input_sets for member in members)
    calls = (sets[number if number < len(sets) else 0] for sets in own)
    return InputSet("pack", tuple(call.copy().args for call in calls))
