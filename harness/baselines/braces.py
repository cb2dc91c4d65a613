"""Writes the ids of many samples as one, with braces: `abs[dtype={int8,int16},sample={0..2}]`."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_MOST_CASES = 100_000
_SAMPLE = re.compile(r"(.*[\[,]sample=)(0|[1-9]\d*)(\])")
_DTYPE = re.compile(r"(.*\[dtype=)(\w+)(,sample=.*)")


def contract(case_ids: Iterable[str]) -> list[str]:
    """Only samples are folded. A written case keeps a line of its own."""
    return sorted(_contracted(_DTYPE, _contracted(_SAMPLE, case_ids)))


def expand(text: str) -> list[str]:
    parts = re.split(r"\{([^{}]*)\}", text)
    choices = [_values(part) if index % 2 else [part] for index, part in enumerate(parts)]
    if re.search("[{}]", "".join(parts)):
        raise ValueError("a brace is not closed")
    if math.prod(map(len, choices)) > _MOST_CASES:
        raise ValueError(f"a line may stand for at most {_MOST_CASES} cases")
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def _contracted(pattern: re.Pattern[str], case_ids: Iterable[str]) -> Iterator[str]:
    values = defaultdict(list)
    for case in case_ids:
        if found := pattern.fullmatch(case):
            values[found[1], found[3]].append(found[2])
        else:
            yield case
    for (before, after), choices in values.items():
        items = _runs(sorted(map(int, choices))) if choices[0].isdecimal() else sorted(choices)
        yield before + (f"{{{','.join(items)}}}" if choices[1:] else choices[0]) + after


def _runs(numbers: list[int]) -> Iterator[str]:
    for _, pairs in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        yield f"{run[0]}..{run[-1]}" if run[2:] else ",".join(run)


def _values(braced: str) -> list[str]:
    values: list[str] = []
    for item in map(str.strip, braced.split(",")):
        span = re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", item)
        numbers = range(int(span[1]), int(span[2]) + 1) if span else range(0)
        if not (numbers or re.fullmatch(r"\w+", item)) or len(values) + len(numbers) > _MOST_CASES:
            raise ValueError(f"{item!r} is not a value, or a range of up to {_MOST_CASES}")
        values += map(str, numbers) if numbers else [item]
    return values
