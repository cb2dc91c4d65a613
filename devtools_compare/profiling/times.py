"""Puts the time of a method's instructions down to the model's operators, and says what to do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.devtools_compare import xnnpack
from etconform.devtools_compare.profiling.recording import Instruction, Recorder
from etconform.harness import units
from etconform.harness.cost import left_out
from etconform.harness.cost.anatomy import (
    Anatomy,
    Finding,
    Operation,
    Place,
    Profile,
    Resource,
    Step,
    Time,
    Timing,
)
from etconform.harness.graph import names

OUTSIDE, _LAYOUT = "portable", "a change of layout"
_COPIES = (
    "permute",
    "expand",
    "clone",
    "clone_dim_order",
    "to_dim_order",
    "to",
    "copy",
    "transpose",
)
# Of a call's time.
_NOTABLE = 0.05


def timed(method: str, calls: Mapping[int, float], recorder: Recorder, anatomy: Anatomy) -> Timing:
    """`calls` has the seconds of each by its number. The first only warms up."""
    warm = list(calls)[1:] or list(calls)
    latency = np.quantile([calls[number] for number in warm], (0.25, 0.5, 0.75)).tolist()
    return Timing(
        method, latency, len(warm), _times(anatomy.steps[method], recorder.instructions(warm))
    )


def add_findings(profile: Profile) -> None:
    """They take the place of what was guessed from the arithmetic."""
    anatomy, slowest = profile.anatomy, max((t.latency[1] for t in profile.timings), default=0)
    if slowest:
        anatomy.findings = [one for one in anatomy.findings if one.resource != Resource.TIME]
        for timing in profile.timings:
            anatomy.findings += _findings(timing, anatomy, timing.latency[1] / slowest)


def _times(steps: Mapping[int, Step], instructions: Mapping[int, Instruction]) -> list[Time]:
    """Longest first."""
    totals: dict[tuple[Place, str], float] = defaultdict(float)
    for number, instruction in instructions.items():
        step = steps.get(number) or Step([Operation(Place(f"instruction {number}"), "")])
        if not step.backend:
            totals[step.operations[0].place, OUTSIDE] += instruction.seconds
            continue
        for place, seconds in _of_partition(step, instruction, _neighbours(steps, number)):
            totals[place, step.backend] += seconds
    times = (Time(place, seconds, side) for (place, side), seconds in totals.items())
    return sorted(times, key=lambda time: -time.seconds)


def _findings(timing: Timing, anatomy: Anatomy, weight: float) -> Iterator[Finding]:
    """One for each line of the model. `weight` is the method's time over the slowest's."""
    steps = list(anatomy.steps[timing.method].values())
    operations = {one.place: one for step in steps for one in step.operations}
    is_delegated, whole = any(step.backend for step in steps), sum(t.seconds for t in timing.times)
    groups: dict[object, list[Time]] = defaultdict(list)
    for time in timing.times:
        place, is_waste = time.place, time.side == OUTSIDE or time.place.operator == _LAYOUT
        is_alike = is_waste and (place.source or place.layer)
        groups[(place.source, place.layer) if is_alike else (place, time.side)].append(time)
    of_method = f" of {timing.method}" if len(anatomy.steps) > 1 else ""
    for group in groups.values():
        if not whole or (share := sum(time.seconds for time in group) / whole) < _NOTABLE:
            continue
        kernels = [time for time in group if time.side == OUTSIDE]
        first, is_waste = (kernels or group)[0], is_delegated
        others = len(kernels) - 1
        more = (
            f", with {units.counted(others, 'other operator')} of that line," if others > 0 else ""
        )
        text = f"{first.place}{more} takes {units.share(share)} of the time{of_method}"
        if kernels and is_delegated:
            text += _outside(first.place, operations.get(first.place), anatomy)
            layouts = sum(time.seconds for time in group if time.place.operator == _LAYOUT)
            if layouts >= 0.01 * whole:
                text += f" Changes of layout around it are {units.share(layouts / whole)} of all."
        elif first.place.operator == _LAYOUT:
            text += (
                ". The backend computes with the channels last, and converts at each edge of a "
                "partition and around each operator that needs them first. Keep tensors in one "
                "layout."
            )
        else:
            text, is_waste = text + _of_its_work(first.place, steps), False
        yield Finding(Resource.TIME, share * weight, first.place, text, is_waste)


def _outside(place: Place, operation: Operation | None, anatomy: Anatomy) -> str:
    if not (operation and (reason := anatomy.reasons.get(place))):
        return ", outside the delegate. Profile the model itself to learn why, and on which line."
    remedy = left_out.remedy(operation, reason)
    if names.plain(place.operator) in _COPIES and not operation.is_constant:
        remedy = "It only copies, between partitions. Keep the tensor in one layout and one dtype."
    return f". It is outside the delegate: {reason}. {remedy}"


def _of_its_work(place: Place, steps: Sequence[Step]) -> str:
    operations = [one for step in steps for one in step.operations]
    if not (work := sum(one.arithmetic for one in operations if one.place == place)):
        return "."
    share = units.share(work / sum(one.arithmetic for one in operations))
    return f", for {share} of the arithmetic. Only a smaller or a quantized one would be faster."


def _neighbours(steps: Mapping[int, Step], number: int) -> list[Place | None]:
    """Of the kernels just before a partition, and of those just after, the one with most work."""
    found = []
    for side in (sorted(steps, reverse=True), sorted(steps)):
        between: list[Operation] = []
        for other in side[side.index(number) + 1 :]:
            if steps[other].backend:
                break
            between += steps[other].operations
        between = [one for one in between if one.arithmetic]
        found.append(max(between, key=lambda one: one.arithmetic).place if between else None)
    return found


def _of_partition(
    step: Step, instruction: Instruction, neighbours: Sequence[Place | None]
) -> Iterator[tuple[Place, float]]:
    """A delegate's events may be by another clock, so they only divide the time of its call."""
    events, operations = list(instruction.inside), step.operations
    if not (total := sum(instruction.inside.values())):
        heaviest = max(operations, key=lambda one: one.arithmetic, default=None)
        place = heaviest.place if heaviest else Place(step.backend)
        name = f"the partition that has {place.operator}" if operations[1:] else place.operator
        yield replace(place, operator=name), instruction.seconds
        return
    owners: list[int | None] = [_by_handle(step, event) for event in events]
    if step.backend == xnnpack.BACKEND:
        owners = xnnpack.matched(list(map(str, events)), [one.name for one in operations])
    is_layout = [
        step.backend == xnnpack.BACKEND and xnnpack.is_layout_change(str(e)) for e in events
    ]
    for at, (event, owner) in enumerate(zip(events, owners, strict=True)):
        if owner is not None:
            place = operations[owner].place
        elif is_layout[at]:
            earlier = [operations[o].place for o in owners[:at] if o is not None]
            later = [operations[o].place for o in owners[at:] if o is not None]
            beside = neighbours[0] if not earlier else neighbours[1] if not later else later[0]
            place = replace(
                beside or next(iter(later or earlier[::-1]), Place("")), operator=_LAYOUT
            )
        else:
            place = Place(str(event).partition(" #")[0])
        yield place, instruction.seconds * instruction.inside[event] / total


def _by_handle(step: Step, event: int | str) -> int | None:
    """Of the operators that an event covers, the one with most work."""
    handles = step.handles.get(event, ())
    covered = [at for at, one in enumerate(step.operations) if one.handle in handles]
    return max(covered, key=lambda at: step.operations[at].arithmetic, default=None)
