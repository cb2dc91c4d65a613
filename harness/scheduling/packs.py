"""A pack: a case made of samples, which share one program since most of lowering is fixed cost.

Its passes count only if all of it is right, and a sample of each operator is right by itself.
"""

import itertools
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from etconform.harness import execute, shortcut
from etconform.harness.case import NamedCase
from etconform.harness.checks import checking
from etconform.harness.checks.subject import Subject
from etconform.harness.cpu import Cpu
from etconform.harness.evidence import Attempt
from etconform.harness.executor import NoKernel
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import names
from etconform.harness.patches.private import TorchDispatchMode, pytree
from etconform.harness.pipeline import path
from etconform.harness.prepared import Prepared
from etconform.harness.processors.placing import placed
from etconform.harness.scheduling import attribution
from etconform.harness.scheduling.together import AtWork, Say, Seen, following
from etconform.harness.settings import Settings
from etconform.harness.sources import building, prepare
from etconform.harness.sources.made import Made
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, reference
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.lower import Delegation
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output

# Each member's attempts, one on each processor, by its place.
_Attempts = Mapping[int, list[Attempt]]


@dataclass(frozen=True)
class _Member:
    place: int
    case: NamedCase
    model: Model
    attempt: Attempt

    @property
    def output_count(self) -> int:
        return len(next(iter(self.model.expected.values())))


class Together(torch.nn.Module):
    def __init__(self, modules: Sequence[torch.nn.Module]) -> None:
        super().__init__()
        self.parts = torch.nn.ModuleList(modules)

    def forward(self, *inputs: tuple[Any, ...]) -> list[Any]:
        return [part(*args) for part, args in zip(self.parts, inputs, strict=True)]


def run(cases: Sequence[NamedCase], flow: Flow, settings: Settings, say: Say) -> None:
    found = (_member(place, cases, flow, settings, say) for place in range(len(cases)))
    members = [member for member in found if member]
    while len(members) > 1:
        with tempfile.TemporaryDirectory() as folder:
            tried = _attempt(members, flow, settings, Path(folder), say)
        if tried is None:
            return
        left_out = [m for m in members if m.place not in tried or _is_wrong(tried[m.place])]
        if not left_out:
            _confirm(members, tried, flow, settings, say)
            return
        # A fault may show at one place in a program, and so spare the others only here.
        for member in left_out:
            say(Seen(member.place, tried.get(member.place, ()), enough=False))
        members = [member for member in members if all(member is not m for m in left_out)]


def _is_wrong(attempts: Sequence[Attempt]) -> bool:
    return any(attempt.failures for attempt in attempts)


def _confirm(
    members: Sequence[_Member], packed: _Attempts, flow: Flow, settings: Settings, say: Say
) -> None:
    """Lowers a sample of each operator by itself: a fault may show only in such a program."""
    company = [member.case.id for member in members]
    for name in dict.fromkeys(member.case.base_name for member in members):
        samples = [member for member in members if member.case.base_name == name]
        # The backend's part in it is what is being tested.
        lone = max(samples, key=lambda member: bool(packed[member.place][0].facts.partitions))
        others = [other for other in company if other != lone.case.id]
        progress = following([lone.place], say)
        alone = list(path.attempts(lone.case, flow, settings, progress, others))
        for member in samples:
            evidence = packed[member.place] + (alone if member is lone else [])
            say(Seen(member.place, evidence, enough=not _is_wrong(alone)))


def _member(
    place: int, cases: Sequence[NamedCase], flow: Flow, settings: Settings, say: Say
) -> _Member | None:
    case, member = cases[place], None
    attempt = checking.unstarted(case, flow, settings)
    attempt.company = [earlier.id for earlier in cases[:place]]
    tracker = Tracker(attempt, following([place], say))
    with tracker.ending():
        model = prepare.answered(building.built(case, flow, settings, tracker), flow, tracker)
        member = _Member(place, case, model, attempt) if _can_share(model, flow) else None
    if not member:
        say(Seen(place, [attempt] if attempt.has_failed else [], enough=False))
    return member


def has_plain_calls(built: BuiltCase) -> bool:
    """Whether `Together` can make them."""
    first, *_ = calls = built.input_sets
    if any(call.method != FORWARD or call.kwargs or call.carried for call in calls):
        return False
    return not built.dynamic_shapes(first) and all(map(torch.is_tensor, first.leaves()))


def _can_share(model: Model, flow: Flow) -> bool:
    first, *more = model.built.input_sets
    if flow.export or model.is_quantized or not has_plain_calls(model.built):
        return False
    if any(_form(call) != _form(first) for call in more):
        return False
    with _Operators() as operators, torch.no_grad():
        reference.copied(model.built.module)(*first.copy().args)
    # Some faults of lowering depend on how constants are numbered, which a pack would change.
    # And a pack is not judged in segments.
    return not operators.make_constants and operators.layers < 2


def _form(call: InputSet) -> Any:
    leaves = [(x.shape, x.dtype) if torch.is_tensor(x) else None for x in call.leaves()]
    return leaves, pytree.tree_structure(call.args)


class _Operators(TorchDispatchMode):
    """Counts layers, and notices `torch.tensor`, whose result export lifts into the program."""

    make_constants, layers = False, 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.make_constants |= op is torch.ops.aten.lift_fresh.default
        self.layers += names.is_layer(op.name())
        return op(*args, **(kwargs or {}))


def _attempt(
    members: list[_Member], flow: Flow, settings: Settings, folder: Path, say: Say
) -> _Attempts | None:
    """None if nothing can be said of any one member. It leaves out those that lack a kernel."""
    places = [member.place for member in members]
    pack = Tracker(checking.unstarted(members[0].case, flow, settings), following(places, say))
    counts, shares = [member.output_count for member in members], list[Delegation]()
    rounds = [_round(members, n) for n in range(max(len(m.model.expected) for m in members))]

    def share_out(edge: Any) -> None:
        shares.extend(attribution.by_outputs(lower.graphs(edge)[FORWARD], counts))

    outputs: dict[Cpu, list[Sequence[Output]]] = {}
    try:
        module = Together([member.model.built.module for member in members])
        model = prepare.traced(Model(BuiltCase(module, rounds[:1])), pack)
        model = replace(model, built=replace(model.built, input_sets=rounds))
        prepared = prepare.lowered(model, flow, folder, pack, share_out)
        for cpu in settings.cpus:
            pack.facts.move_to(cpu)
            outputs[cpu] = execute.outputs_of(
                prepared, placed(flow, cpu, settings.runtime).executor, pack
            )
            for of_round in outputs[cpu]:
                if len(of_round) != sum(counts):
                    detail = f"got {len(of_round)} outputs, expected {sum(counts)}"
                    raise pack.attempt.mismatch("wrong number of outputs", detail)
    except attribution.Entangled:
        return None
    except Failure as failure:
        if isinstance(failure.__cause__, NoKernel):
            return _with_kernels(members, shares, failure.__cause__)
        pack.attempt.add(failure)
        say(AtWork(places, pack.attempt))
        return None
    parts = len(members) * len(outputs)
    times = {stage: round(seconds / parts, 6) for stage, seconds in pack.facts.times.items()}
    attempts: dict[int, list[Attempt]] = {place: [] for place in places}
    for member, share, end in zip(members, shares, itertools.accumulate(counts), strict=True):
        for cpu, of_cpu in outputs.items():
            attempt = member.attempt.on(cpu)
            attempt.company = [other.case.id for other in members if other is not member]
            attempt.facts.times |= times
            share.note_in(attempt.facts)
            given = [of_round[end - member.output_count : end] for of_round in of_cpu]
            on_cpu = placed(flow, cpu, settings.runtime)
            _check(member.model, prepared, given, on_cpu, settings, attempt)
            attempts[member.place].append(attempt)
    return attempts


def _with_kernels(
    members: Sequence[_Member], shares: Sequence[Delegation], lack: NoKernel
) -> _Attempts | None:
    absent = {name.partition(".")[0] for name in lack.operators}
    rest: _Attempts = {
        member.place: []
        for member, share in zip(members, shares, strict=True)
        if not absent & {name.partition(".")[0] for name in share.undelegated}
    }
    return rest if len(rest) < len(members) else None


def _check(
    model: Model,
    pack: Prepared,
    outputs: Sequence[Sequence[Output]],
    flow: Flow,
    settings: Settings,
    attempt: Attempt,
) -> None:
    """A member meets the checks of any case, with its share of the pack's outputs."""
    assert flow.executor
    attempt.facts.packed, attempt.facts.shortcuts = True, shortcut.taken()
    attempt.facts.stepped_aside = shortcut.stepped_aside()
    execute.note_executor(attempt.facts, flow.executor)
    prepared = replace(pack, calls=model.calls, requirements=model.requirements(flow))
    ran = zip(prepared.calls, outputs, strict=False)
    checking.run(Subject(Made.of(prepared), flow, settings, Tracker(attempt), ran))


def _round(members: Sequence[_Member], number: int) -> InputSet:
    """Each member's call of that number. One with no more repeats its first, unjudged."""
    each = (member.model.built.input_sets for member in members)
    calls = (sets[number if number < len(sets) else 0] for sets in each)
    return InputSet("pack", tuple(call.copy().args for call in calls))
