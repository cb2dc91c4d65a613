"""What failures have in common, by counting alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from etconform.harness.graph import names
from etconform.harness.result import NOT_RUN, Blame, Outcome, Result

# A trait is a cause if it makes this share of its cases fail, in so many families.
_MOST, _FAMILIES = 0.5, 3
# Among one operator's cases, it must make nearly all fail, and more than one.
_NEARLY_ALL, _FEWEST = 0.75, 2


@dataclass(frozen=True)
class Trait:
    """A parameter and its value, or with no parameter the name of an input set."""

    parameter: str
    value: str

    def __str__(self) -> str:
        return f"{self.parameter}={self.value}" if self.parameter else f'the "{self.value}" inputs'


@dataclass
class Cause:
    """`evidence` is a sentence on what ties its failures together."""

    failures: list[Result]
    evidence: str
    trait: Trait | None = None
    operators: list[str] = field(default_factory=list)

    @property
    def example(self) -> Result:
        """The simplest. One that fails on ordinary values makes the better report."""
        return min(
            self.failures,
            key=lambda r: (not _fails_at_first(r), len(operators_of(r)), r.elements or 0, r.case),
        )

    @property
    def title(self) -> str:
        what = self.example.kind_of_failure[2] or self.example.result.detail
        if self.operators:
            what += f", from {' and '.join(self.operators)}"
        return f"{what}, with {self.trait}" if self.trait else what


def operators_of(result: Result) -> list[str]:
    """Those that the layer which is blamed ran."""
    is_backends = result.blame in (None, Blame.BACKEND) and result.partitions
    return names.computing(result.delegated_ops if is_backends else result.undelegated_ops)


def says_its_cause(failure: Result) -> bool:
    is_mute = failure.result in (Outcome.OUTPUT_MISMATCH_FAIL, Outcome.TIMEOUT)
    # A crash's signature has the runtime's last words after a colon, if it had any.
    is_bare = not failure.signature or (failure.signal and ":" not in failure.signature)
    return not (is_mute or is_bare) or not operators_of(failure)


def by_error(failures: Sequence[Result]) -> Iterator[Cause]:
    alike = defaultdict(list)
    for failure in failures:
        alike[failure.kind_of_failure, failure.blame].append(failure)
    return (Cause(group, "They fail with the same error.") for group in alike.values())


def by_trait(failures: Sequence[Result], results: Sequence[Result]) -> Iterator[Cause]:
    """Each cause takes its failures from those that are left, the largest first."""
    ran = [r for r in results if r.result.failed or r.result == Outcome.SUCCESS]
    having = Counter(trait for result in ran for trait in _traits(result))
    controls: dict[str, list[Result]] = defaultdict(list)
    for result in ran:
        if result.result.passed:
            controls[result.base_name].append(result)
    affected = defaultdict(list)
    for failure in failures:
        for trait in _traits(failure):
            if _makes_it_fail(trait, failure, controls[failure.base_name]):
                affected[trait].append(failure)
    taken: set[str] = set()
    for trait, group in sorted(affected.items(), key=lambda item: (-len(item[1]), str(item[0]))):
        left = [failure for failure in group if failure.case not in taken]
        families = len({failure.base_name for failure in left})
        if len(left) >= _MOST * having[trait] and families >= _FAMILIES:
            taken.update(failure.case for failure in left)
            evidence = (
                f"Of {having[trait]} cases with {trait}, {len(left)} fail, in {families} families "
                "that pass without."
            )
            yield Cause(left, evidence, trait)


def divided(cause: Cause, results: Sequence[Result]) -> Iterator[Cause]:
    """One operator may have several faults. Each parameter that makes it fail is given its own."""
    families = {failure.base_name for failure in cause.failures}
    passes = [r for r in results if r.base_name in families and r.result == Outcome.SUCCESS]
    left, parts = cause.failures, list[Cause]()
    while candidates := list(_by_parameter(left, passes)):
        trait, group, count = max(candidates, key=lambda found: len(found[1]))
        evidence = f"{len(group)} of {count} cases with {trait} fail, and most without it pass."
        parts.append(Cause(group, f"{cause.evidence} {evidence}", trait, cause.operators))
        taken = {failure.case for failure in group}
        left = [failure for failure in left if failure.case not in taken]
    if left:
        parts.append(replace(cause, failures=left))
    yield from parts if parts[1:] else [cause]


def _by_parameter(
    failures: Sequence[Result], passes: Sequence[Result]
) -> Iterator[tuple[Trait, list[Result], int]]:
    """Each with the values that make cases fail, those failures, and the count of such cases."""
    for key in sorted({key for failure in failures for key in failure.params} - {"sample"}):
        failed, passed = (Counter(r.params.get(key) for r in side) for side in (failures, passes))
        values = [v for v, n in failed.items() if v and n >= _NEARLY_ALL * (n + passed[v])]
        group = [failure for failure in failures if failure.params.get(key) in values]
        passing = sum(passed[value] for value in values)
        if len(group) >= _FEWEST and len(failures) - len(group) < len(passes) - passing:
            yield Trait(key, " or ".join(sorted(map(str, values)))), group, len(group) + passing


def suspects(results: Sequence[Result], failures: Sequence[Result]) -> dict[str, list[str]]:
    """For each failure its operators, first those whose cases fail most often."""
    used = Counter(name for result in results for name in operators_of(result))
    failed = Counter(name for failure in failures for name in operators_of(failure))
    return {
        failure.case: sorted(operators_of(failure), key=lambda n: (-failed[n] / used[n], n))
        for failure in failures
    }


def _traits(result: Result) -> list[Trait]:
    sets = [name for name, outcome in result.input_sets.items() if outcome != NOT_RUN]
    params = [(key, value) for key, value in result.params.items() if key != "sample"]
    return [*(Trait(*param) for param in params), *(Trait("", name) for name in sets)]


def _makes_it_fail(trait: Trait, failure: Result, controls: Sequence[Result]) -> bool:
    if trait.parameter:
        return any(control.params.get(trait.parameter) != trait.value for control in controls)
    return trait.value in failure.failing_sets and not _fails_at_first(failure)


def _fails_at_first(failure: Result) -> bool:
    return not failure.failing_sets or next(iter(failure.input_sets)) in failure.failing_sets
