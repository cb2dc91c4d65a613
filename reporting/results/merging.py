"""Makes one set of results from the runs of several shards and machines."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from etconform.harness.result import Outcome, Result
from etconform.reporting.results.runs import Run

_SHARDS_NAMED = 20


@dataclass(frozen=True)
class Merged:
    """`gaps` say which results are missing. `notes` are what else a reader should know."""

    runs: Sequence[Run]
    results: list[Result]
    gaps: list[str]
    notes: list[str]

    def by_flow(self) -> dict[str, list[Result]]:
        flows = defaultdict(list)
        for result in self.results:
            flows[result.column].append(result)
        return dict(sorted(flows.items()))

    def origins(self) -> list[str]:
        """A line for each kind of machine that the results are from."""
        facts = ([*run.environment.values(), run.header.get("processor")] for run in self.runs)
        return list(dict.fromkeys(", ".join(map(str, filter(None, origin))) for origin in facts))


def merge(runs: Sequence[Run]) -> Merged:
    """A flow that ran in several environments counts once for each. Of twins, the worse stays."""
    labels = _labels(runs)
    kept: dict[tuple[str, str], Result] = {}
    twins, disagreements = 0, 0
    for number, run in enumerate(runs):
        for result in run.results:
            if label := labels[result.column].get(number):
                result = replace(result, flow=f"{result.flow} ({label})")
            if (twin := kept.setdefault((result.column, result.case), result)) is not result:
                twins, disagreements = twins + 1, disagreements + (twin.result != result.result)
                kept[result.column, result.case] = max(twin, result, key=badness)
    gaps = [gap for run in runs for gap in gaps_of(run, runs)]
    notes = [
        f"{run.source} is a CSV, whose passes may be those of a fixed tolerance."
        for run in runs
        if not run.header
    ]
    notes += [run.note for run in runs if run.note]
    if twins:
        notes.append(
            f"{twins} results repeat a case and flow, {disagreements} with another outcome. "
            "The worse is shown."
        )
    return Merged(runs, [kept[key] for key in sorted(kept)], [*gaps, *_missing_shards(runs)], notes)


def gaps_of(run: Run, others: Sequence[Run] = ()) -> Iterator[str]:
    """A shard may be empty, if one of the `others` is of its run and is not."""
    if run.gap:
        yield f"{run.source} was cut short: {run.gap}."
    if not run.results and not any(other.results and _of_one_run(run, other) for other in others):
        shard = ", as shard {} of {}".format(*run.header["shard"]) if "shard" in run.header else ""
        yield f"Nothing ran: {run.source} holds no result{shard}."


def _of_one_run(*runs: Run) -> bool:
    plans = {(run.header.get("plan"), *run.environment.values()) for run in runs}
    return all(run.header.get("shard") for run in runs) and len(plans) == 1


def _labels(runs: Sequence[Run]) -> dict[str, dict[int, str]]:
    """For each flow and run, what sets its environment apart from the flow's others."""
    found: dict[str, dict[int, dict[str, str]]] = defaultdict(dict)
    for number, run in enumerate(runs):
        for flow in {result.column for result in run.results}:
            found[flow][number] = run.environment
    labels = {}
    for flow, environments in found.items():
        seen = Counter(item for setup in environments.values() for item in setup.items())
        labels[flow] = {
            number: ", ".join(v for k, v in setup.items() if v and seen[k, v] < len(environments))
            for number, setup in environments.items()
        }
    return labels


def badness(result: Result) -> tuple[bool, bool, bool, bool]:
    outcome = result.result
    return (
        outcome.failed,
        result.unexpected,
        outcome.skipped,
        outcome == Outcome.SUCCESS_UNDELEGATED,
    )


def _missing_shards(runs: Sequence[Run]) -> Iterator[str]:
    groups: dict[Any, list[Run]] = defaultdict(list)
    for run in runs:
        if shard := run.header.get("shard"):
            # Older files do not name their plan.
            plan = str(run.header.get("plan") or sorted({result.flow for result in run.results}))
            groups[shard[1], plan, *run.environment.values()].append(run)
    for (count, *_), shards in groups.items():
        present = {run.header["shard"][0] for run in shards}
        absent = (str(index) for index in range(1, count + 1) if index not in present)
        if named := list(itertools.islice(absent, _SHARDS_NAMED)):
            more = " and more" if count - len(present) > len(named) else ""
            subject = f"Shards {', '.join(named)}{more}" if named[1:] else f"Shard {named[0]}"
            verb = "are" if named[1:] else "is"
            yield f"{subject} of {count} {verb} missing from the run of {shards[0].source}."
