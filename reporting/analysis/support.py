"""What a flow does with each operator, and the parameters that decide it."""

import enum
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from etconform.harness.result import Blame, Outcome, Result
from etconform.reporting.analysis import conditions

LISTED = "in the cases listed"
_USUAL = "float32"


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
    # For a page, which can show a table of the members where the sentence is hard to read.
    brief: str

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
    cases = conditions.Cases(results, _defaults(results) if len(groups) > 1 else {})
    for (what, later, blame), group in groups.items():
        kind = Support.of(group[0])
        whose = f" (blame: {blame})" if blame else ""
        for condition, members in cases.setting_apart(group):
            claim = f"{what}{_on_sets(members) if later else ''}"
            short = condition if conditions.is_plain(condition) else LISTED
            text, brief = (f"{claim} {words}{whose}" for words in (condition, short))
            yield Rule(group[0].base_name, group[0].column, kind, text, members, brief)


def _only_on_later_inputs(result: Result) -> bool:
    first = next(iter(result.input_sets.values()), "")
    return result.result.failed and first.startswith("SUCCESS") and bool(result.failing_sets)


def _on_sets(results: Sequence[Result]) -> str:
    each = {frozenset(result.failing_sets) for result in results}
    names = ", ".join(sorted(frozenset().union(*each)))
    return f" on {'some of ' if len(each) > 1 else ''}the inputs {names}"


def _defaults(results: Sequence[Result]) -> dict[str, str]:
    found = {_lowered_dtype(r) for r in results if "dtype" not in r.params} - {""}
    return {"dtype": found.pop()} if len(found) == 1 else {}


def _lowered_dtype(result: Result) -> str:
    """An id leaves out the usual dtype, but the graph has it. Indices and masks are not that."""
    found = {form.split()[1] for forms in result.forms.values() for form in forms}
    floats = {dtype for dtype in found if "float" in dtype}
    return _USUAL if _USUAL in found else min(floats or found, default="")


def dtypes(results: Sequence[Result]) -> list[str]:
    """Of each. One that never had a graph has that of its case elsewhere, or of its operator."""
    own = [r.params.get("dtype") or r.params.get("dtypes") or _lowered_dtype(r) for r in results]
    by_case, by_operator = dict[str, str](), dict[str, Counter[str]]()
    for result, dtype in zip(results, own, strict=True):
        if dtype and result.params.keys().isdisjoint(("dtype", "dtypes")):
            by_case.setdefault(result.case, dtype)
            by_operator.setdefault(result.base_name, Counter())[dtype] += 1
    usual = {name: counts.most_common(1)[0][0] for name, counts in by_operator.items()}
    return [
        dtype or by_case.get(result.case) or usual.get(result.base_name, "unknown")
        for result, dtype in zip(results, own, strict=True)
    ]
