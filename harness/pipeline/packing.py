"""Lowers independent samples as one program, since most of lowering is fixed cost.

A pack vouches only for passes. Each other sample is run alone, and has its own true result.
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

from etconform.harness.case import NamedCase
from etconform.harness.executor import NoKernel
from etconform.harness.flow import Flow
from etconform.harness.pipeline import attribution
from etconform.harness.pipeline.stepwise import Pipeline
from etconform.harness.settings import Settings
from etconform.harness.stages import lower, reference
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.workers.isolation import Send

# Halving so few costs more than running each alone.
_FEW = 4


def groups(named_cases: Sequence[NamedCase], flow: Flow, settings: Settings) -> list[list[int]]:
    """Positions of the cases that share a program. Neighbours tend to fail together."""
    most = 1 if flow.quantizes or not flow.executor or settings.artifact_dir else settings.pack
    packable = [index for index, named_case in enumerate(named_cases) if named_case.packable]
    packs = [packable[at : at + most] for at in range(0, len(packable), most)]
    return sorted(
        [*packs, *([i] for i, named_case in enumerate(named_cases) if not named_case.packable)]
    )


def halves(group: list[int]) -> list[list[int]]:
    """What to try after a pack died or failed as a whole."""
    if len(group) <= _FEW:
        return [[index] for index in group]
    return [group[: len(group) // 2], group[len(group) // 2 :]]


@dataclass(frozen=True)
class _Member:
    place: int
    pipeline: Pipeline
    module: torch.nn.Module
    calls: list[InputSet]

    @property
    def output_count(self) -> int:
        return len(self.pipeline.expected[self.calls[0].name])


class _Together(torch.nn.Module):
    def __init__(self, members: Sequence[_Member]) -> None:
        super().__init__()
        self.parts = torch.nn.ModuleList(member.module for member in members)

    def forward(self, *inputs: tuple[Any, ...]) -> list[Any]:
        return [part(*own) for part, own in zip(self.parts, inputs, strict=True)]


def run(named_cases: Sequence[NamedCase], flow: Flow, settings: Settings, send: Send) -> None:
    """Sends a case's place with its passing result, or with None if it must run alone.

    What has not been sent when this returns, raises or dies is the caller's to split up.
    """
    members = []
    for place, named_case in enumerate(named_cases):
        if member := _member(place, Pipeline(named_case, flow, settings)):
            members.append(member)
        else:
            send((place, None))
    while len(members) > 1:
        with tempfile.TemporaryDirectory() as folder:
            members = _attempt(
                members, Pipeline(named_cases[0], flow, settings), Path(folder), send
            )


def _member(place: int, pipeline: Pipeline) -> _Member | None:
    try:
        built = pipeline.build()
        pipeline.reference(built)
    except Exception:
        return None
    calls = [call for call in built.input_sets if call.name in pipeline.expected]
    plain = all(call.method == FORWARD and not call.kwargs for call in calls)
    if not plain or built.dynamic_shapes(calls[0]) or not _only_tensors(calls[0].args):
        return None
    # Some faults of lowering depend on how constants are numbered, which a pack would change.
    with _Constants() as constants, torch.no_grad():
        reference.eager_methods(built)[FORWARD](*calls[0].copy().args)
    return None if constants.made else _Member(place, pipeline, built.module, calls)


class _Constants(TorchDispatchMode):
    """Notices `torch.tensor`, whose result export lifts into the program."""

    made = False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.made |= op is torch.ops.aten.lift_fresh.default
        return op(*args, **(kwargs or {}))


def _only_tensors(values: Any) -> bool:
    return all(isinstance(leaf, torch.Tensor) for leaf in pytree.tree_leaves(values))


def _attempt(members: list[_Member], whole: Pipeline, folder: Path, send: Send) -> list[_Member]:
    """Gives the members that are worth packing again."""
    executor = whole.flow.executor
    assert executor
    exported = whole.export(BuiltCase(_Together(members), [_round(members, 0)]))
    edge = whole.lower(exported)
    program = lower.graphs(edge)[FORWARD]
    shares = attribution.by_outputs(program, [member.output_count for member in members])
    rounds = [_round(members, n) for n in range(max(len(member.calls) for member in members))]
    try:
        written, kernels = whole.serialize(edge, folder / "program.pte", [FORWARD])
        loaded = whole.load(executor, replace(written, calls=rounds), kernels)
    except NoKernel as error:
        absent = {name.partition(".")[0] for name in error.operators}
        rest = []
        for member, share in zip(members, shares, strict=True):
            if absent & {name.partition(".")[0] for name in share.undelegated}:
                send((member.place, None))
            else:
                rest.append(member)
        if len(rest) == len(members):
            raise
        return rest
    for member, share in zip(members, shares, strict=True):
        member.pipeline.note_delegation(share)
    wrong = set()
    for number, round_ in enumerate(rounds):
        outputs = iter(loaded(FORWARD, round_.leaves()))
        for member in members:
            own = list(itertools.islice(outputs, member.output_count))
            for call in member.calls[number : number + 1]:
                if member.pipeline.compare(call, own, none_failed=True).mismatches:
                    wrong.add(member.place)
    for member in members:
        result = member.pipeline.result
        result.packed, result.executor = True, executor.name
        result.times.update(_shares_of(whole.result.times, len(members)))
        send((member.place, None if member.place in wrong else member.pipeline.succeed()))
    return []


def _round(members: Sequence[_Member], number: int) -> InputSet:
    """Each member's call of that number. One with no more repeats its first, unjudged."""
    calls = (m.calls[number if number < len(m.calls) else 0] for m in members)
    return InputSet("pack", tuple(call.copy().args for call in calls))


def _shares_of(times: dict[str, float], members: int) -> Iterator[tuple[str, float]]:
    return ((stage, round(seconds / members, 6)) for stage, seconds in times.items())
