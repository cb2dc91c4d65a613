"""Chooses the cases that run together, by their positions."""

from collections.abc import Sequence

from etconform.harness.case import AnyCase, NamedCase, StoredCase
from etconform.harness.flow import Flow
from etconform.harness.scheduling import host, traces
from etconform.harness.settings import Settings

# Halving a pack of so few costs more than running each alone.
_FEW = 4
_LONGEST_BATCH = 96

Groups = list[list[int]]


def groups(cases: Sequence[AnyCase], flow: Flow, settings: Settings) -> tuple[Groups, Groups]:
    """The packs, and the batches."""
    if settings.pack_size < 2 or settings.threads or settings.memory_check or settings.soak:
        return [], []
    hopeful = {at: case for at, case in enumerate(cases) if not case.likely_fails}
    packable = [at for at, c in hopeful.items() if c.packable and not flow.cases.get(c.id)]
    packable = packable if packable and _can_pack(flow, settings) else []
    others = sorted(hopeful.keys() - set(packable))
    batchable = [at for at in others if _can_batch(cases[at], settings)]
    # Neighbours tend to fail together.
    packs = [
        packable[at : at + settings.pack_size] for at in range(0, len(packable), settings.pack_size)
    ]
    return packs, _batches(batchable, settings)


def split(left: list[int], as_pack: bool) -> Groups:
    """What a worker did not get to. A pack has failed, and half of a batch suits an idle worker."""
    if as_pack and len(left) <= _FEW:
        return [[index] for index in left]
    half = len(left) // 2 if as_pack or len(left) > _LONGEST_BATCH // 2 else 0
    return [part for part in (left[:half], left[half:]) if part]


def _can_pack(flow: Flow, settings: Settings) -> bool:
    if flow.quantizes or flow.partitions is not None or settings.stores_programs:
        return False
    # A spawned worker has the backend, and this process may not.
    with host.flows_own_code():
        only_lowers = settings.start_method == "fork" and flow.why_only_lowers()
    return bool(flow.executor) and not only_lowers


def _can_batch(case: AnyCase, settings: Settings) -> bool:
    if case.whole_model or settings.stock:
        return False
    if isinstance(case, StoredCase):
        # Only one that must be built costs much more in a worker of its own.
        return case.is_outside
    assert isinstance(case, NamedCase)
    return not (settings.stores_programs or case.checks or case.given.pte)


def _batches(waiting: list[int], settings: Settings) -> Groups:
    """Few cases have little to gain, and so share a worker only if `--pack` asks for that."""
    # A spawned worker is kept anyway.
    is_worth_it = len(waiting) > host.MANY_CASES and settings.start_method == "fork"
    if not (waiting and (is_worth_it or settings.pack)):
        return []
    if settings.start_method == "fork":
        traces.stock_functions()
    found = []
    while waiting:
        # Long batches save forks, and short ones at the end let the workers finish together.
        usual = min(max(len(waiting) // (2 * settings.jobs), 2 * _FEW), _LONGEST_BATCH)
        size = settings.pack or usual
        found.append(waiting[:size])
        waiting = waiting[size:]
    return found
