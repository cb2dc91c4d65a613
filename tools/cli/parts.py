"""What `run` selects of each suite, on each flow."""

import argparse
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from etconform.harness.baselines.gate import Gate
from etconform.harness.case import NamedCase, as_written
from etconform.harness.cpu import Cpu
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Searched
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, gates, history, nearby
from etconform.tools.driver.history import Failures, Key
from etconform.tools.driver.suites import Suite


@dataclass(frozen=True)
class Part:
    """One suite on one flow. `tiers` has every case that the flow tries."""

    suite: Suite
    flow: Flow
    gates: dict[Cpu, Gate]
    tiers: dict[str, Tier]
    named_cases: list[NamedCase]
    searched: Searched

    @property
    def keys(self) -> list[Key]:
        return [(self.flow.name, case.id) for case in self.named_cases]


def selected(
    suites: Sequence[Suite],
    flows: Sequence[Flow],
    args: argparse.Namespace,
    settings: Settings,
    failures: Failures | None,
) -> tuple[list[Part], str]:
    """This shard's parts, and a digest of the cases of all shards."""
    named, claimed = flags.names_flows(args), {flow.suite for flow in flows}
    parts = [
        _part(suite, flow, args, settings, failures)
        for flow in flows
        for suite in suites
        if named or failures or flow.suite == (suite.name if suite.name in claimed else None)
    ]
    if not named:
        with_flows = (s for s in suites if any(map(catalog.brings_its_flow, s.named_cases)))
        stand_in = catalog.OF_FILES
        parts += [_part(suite, stand_in, args, settings, failures) for suite in with_flows]
    if not any(part.named_cases or part.searched.unrepeated for part in parts):
        if failures:
            raise UsageError(f"none of the cases that failed in {args.failed} is selected")
        raise flags.nothing_selected([c for s in suites for c in s.named_cases], args.filter)
    if args.delegated:
        parts = _delegated(parts)
    names = [" ".join(key) for part in parts for key in part.keys]
    if args.shard:
        shard_of = _shards(parts, args)
        # Shards that were dealt by other times are not of one run.
        names = [f"{' '.join(key)} {at}" for key, at in shard_of.items()] if args.times else names
        for part in parts:
            keyed = zip(part.keys, list(part.named_cases), strict=True)
            part.named_cases[:] = (case for key, case in keyed if shard_of[key] == args.shard[0])
    digest = hashlib.sha256("\n".join(sorted(names)).encode()).hexdigest()[:16]
    return [part for part in parts if part.named_cases or part.searched.has_failures], digest


def _part(
    suite: Suite,
    flow: Flow,
    args: argparse.Namespace,
    settings: Settings,
    failures: Failures | None,
) -> Part:
    gated = suite.gated(catalog.executing(flow, settings) if flow is catalog.OF_FILES else flow)
    by_cpu = {c: gates.gate(suite.name, gated, settings, c, suite.is_users) for c in settings.cpus}
    tried = [case for case in suite.named_cases if flow.tries(case.id)]
    tier = Tier.FULL if failures else min(gate.tier for gate in by_cpu.values())
    updating = args.update_baseline or args.widen_baseline
    # A baseline lists the cases in other forms that belong to the suite. Any other can be named.
    ids = {case_id for gate in by_cpu.values() for case_id in gate.listed}
    ids |= {case_id for name, case_id in failures.keys if name == flow.name} if failures else set()
    ids |= flags.named_by(args.filter)
    unknown = [] if failures else _unsearched(tried, flow, by_cpu.values(), args, tier, updating)
    searched = nearby.search(tried, unknown, flow, settings) if unknown else Searched()
    tried += nearby.named(ids | searched.cases, tried)
    wanted = flags.selected(tried, args, tier)
    if updating:
        # Once a case is recorded, no later run seeks its forms.
        written = {case.id for case in wanted}
        forms = {one for one in searched.cases - written if as_written(one)[0] in written}
        wanted = [*wanted, *(case for case in tried if case.id in forms)]
    chosen = [
        replace(
            case,
            likely_fails=not all(gate.expects_a_pass(case.id) for gate in by_cpu.values()),
            retried_on=[
                c for c, g in by_cpu.items() if not updating and g.would_be_new(case.id, case.tier)
            ],
        )
        for case in wanted
        if not failures or (flow.name, case.id) in failures.keys
        if failures
        or flags.names_flows(args)
        or catalog.brings_its_flow(case) == (flow is catalog.OF_FILES)
    ]
    tiers = {case.id: case.tier for case in tried}
    return Part(suite, flow, by_cpu, tiers, chosen, searched)


def _unsearched(
    written: Sequence[NamedCase],
    flow: Flow,
    each: Collection[Gate],
    args: argparse.Namespace,
    tier: Tier,
    updating: bool,
) -> list[NamedCase]:
    """The cases whose other forms are selected, and are not settled by a baseline."""
    if args.forms == "off" or not nearby.can_search(flow):
        return []
    anew = args.forms == "search" or updating
    cases = [
        case
        for case in written
        if case.has_forms and not case.whole_model and not flow.cases.get(case.id)
        if anew or not all(gate.records(case.id, case.tier) for gate in each)
    ]
    if not cases:
        return []
    from etconform.harness.authoring import forms

    exact = flags.named_by(args.filter)
    return [
        case
        for case in cases
        if (updating and flags.selected([case], args, tier))
        or flags.selected([one for one in forms.nearby(case) if one.id not in exact], args, tier)
    ]


def _delegated(parts: Sequence[Part]) -> list[Part]:
    kept = []
    for part in parts:
        if part.named_cases and not all(gate.exists for gate in part.gates.values()):
            name = f"{part.suite.name}.{part.flow.name}.txt"
            raise UsageError(f"--delegated needs the baseline {name}. --update_baseline writes it")
        each = part.gates.values()
        cases = [c for c in part.named_cases if not all(gate.is_untouched(c.id) for gate in each)]
        kept.append(replace(part, named_cases=cases))
    before, after = (sum(len(part.named_cases) for part in side) for side in (parts, kept))
    if not after:
        raise UsageError(f"the baseline says that the backend touches none of the {before} cases")
    print(f"Left out {before - after} of {before} cases, which the backend does not touch.")
    return kept


def _shards(parts: Sequence[Part], args: argparse.Namespace) -> dict[Key, int]:
    count = args.shard[1]
    if not args.times:
        return {key: at % count + 1 for part in parts for at, key in enumerate(part.keys)}
    keys, seconds = [key for part in parts for key in part.keys], history.seconds(args.times)
    if unknown := sum(key not in seconds for key in keys):
        print(f"--times lacks {unknown} of {len(keys)} cases. Each is given the median.")
    return history.shards(keys, count, seconds)
