"""A baseline's lines of costs, such as `mine/net | bytes: 5120 head:linear=4096`."""

import re
from collections.abc import Iterator, Mapping

from etconform.harness.costs import Amount, Costs
from etconform.harness.stats import Figure, Share

HEADING = "COSTS"


def render(costs: Mapping[str, Costs]) -> Iterator[str]:
    if costs:
        yield from ("", HEADING)
    for case, figures in sorted(costs.items()):
        for figure in figures:
            shares = (f"{share.name}={share.amount}" for share in figures[figure].shares)
            yield " ".join([f"  {case} | {figure}: {figures[figure].total}", *shares])


def parse(line: str) -> tuple[str, str, Amount]:
    found = re.fullmatch(
        r"([^|]+?)\s*\|\s*([\w@]+)\s*:\s*([0-9]{1,30})((?:\s+\S+=[0-9]{1,30})*)", line
    )
    if not found or found[2].partition("@")[0] not in set(Figure):
        raise ValueError(f"expected a case, `|`, one of {', '.join(Figure)}, a colon and a count")
    pairs = (word.rpartition("=") for word in found[4].split())
    shares = tuple(Share(name, int(amount)) for name, _, amount in pairs)
    return found[1], found[2], Amount(int(found[3]), shares)
