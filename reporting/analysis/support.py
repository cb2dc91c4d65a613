"""What a flow does with each operator, and the parameters that decide it."""

import enum
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from etconform.harness.result import Blame, Outcome, Result
from etconform.reporting.analysis import conditions


class Support(enum.StrEnum):
    """The worst comes first."""

    WRONG = "wrong"
    CRASHES = "crashes"
    REFUSED = "refused"
    SKIPPED = "skipped"
    ONLY_LOWERED = "only lowered"
    WEAK = "weak pass"
    NOT_DELEGATED = "not delegated"
    RIGHT = "right"

    @classmethod
    def of(cls, result: Result) -> "Support":
        return cls.WEAK if result.weak else _BY_OUTCOME.get(result.result, cls.REFUSED)


_BY_OUTCOME = {
    Outcome.SUCCESS: Support.RIGHT,
    Outcome.SUCCESS_UNDELEGATED: Support.NOT_DELEGATED,
    Outcome.SKIPPED: Support.SKIPPED,
    Outcome.OUTPUT_MISMATCH_FAIL: Support.WRONG,
    Outcome.CRASH: Support.CRASHES,
    Outcome.TIMEOUT: Support.CRASHES,
    Outcome.LOWERED_ONLY: Support.ONLY_LOWERED,
}


@dataclass(frozen=True)
class Rule:
    """`text` holds for each of `members`, and its condition is met by no other case that ran."""

    operator: str
    flow: str
    support: Support
    text: str
    members: Sequence[Result]

    @property
    def cases(self) -> int:
        return len(self.members)


def answer(result: Result) -> str:
    """What became of one case, in a few words."""
    kind = Support.of(result)
    if kind == Support.NOT_DELEGATED:
        return "right, on the portable kernel"
    if kind == Support.RIGHT and result.partitions and result.undelegated_ops:
        return "right, in part on portable kernels"
    if kind == Support.ONLY_LOWERED and not result.partitions:
        return "not delegated, and not run"
    return kind


def rules(results: Sequence[Result]) -> list[Rule]:
    """The worst first. Every result is a member of at least one."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        groups[result.base_name, result.column].append(result)
    found = [rule for _, group in sorted(groups.items()) for rule in _of_operator(group)]
    return sorted(found, key=lambda rule: list(Support).index(rule.support))


def _of_operator(results: Sequence[Result]) -> Iterator[Rule]:
    groups: dict[tuple[str, bool, Blame | None], list[Result]] = defaultdict(list)
    for result in results:
        other = result.blame if result.result.failed and result.blame != Blame.BACKEND else None
        groups[answer(result), _only_on_later_inputs(result), other].append(result)
    defaults = _defaults(results) if len(groups) > 1 else {}
    for (what, later, blame), group in groups.items():
        kind = Support.of(group[0])
        rest = [r for others in groups.values() if others is not group for r in others]
        whose = f" (blame: {blame})" if blame else ""
        for condition, members in conditions.setting_apart(group, rest, defaults):
            text = f"{what}{_on_sets(members) if later else ''} {condition}{whose}"
            yield Rule(group[0].base_name, group[0].column, kind, text, members)


def _only_on_later_inputs(result: Result) -> bool:
    first = next(iter(result.input_sets.values()), "")
    return result.result.failed and first.startswith("SUCCESS") and bool(result.failing_sets)


def _on_sets(results: Sequence[Result]) -> str:
    each = {frozenset(result.failing_sets) for result in results}
    names = ", ".join(sorted(frozenset().union(*each)))
    return f" on {'some of ' if len(each) > 1 else ''}the inputs {names}"


def _defaults(results: Sequence[Result]) -> dict[str, str]:
    """An id leaves out the usual dtype, but the lowered graph has it."""
    lists = (forms for r in results if "dtype" not in r.params for forms in r.forms.values())
    dtypes = {form.split()[1] for forms in lists for form in forms}
    return {"dtype": f"{conditions.DEFAULT} {dtypes.pop()}"} if len(dtypes) == 1 else {}
