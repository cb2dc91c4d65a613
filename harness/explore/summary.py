"""Says in one line what exploring tried, and what it left."""

from collections.abc import Iterator, Sequence

from etconform.harness.explore.calls import Explorer, Method
from etconform.harness.stages.build import InputSet


def line(explorer: Explorer, calls: Sequence[InputSet], dropped: int) -> str:
    """`calls` are all that the program will get, the given ones too."""
    parts = [part for method in explorer.methods for part in _sizes(method, calls, explorer)]
    order = " in order" if explorer.probe.written else ""
    parts.append(f"{len(calls)} calls{order}" if calls[1:] else "1 call")
    if dropped:
        parts.append(f"{dropped} more dropped, since they have no reference output")
    return "; ".join(parts)


def _sizes(method: Method, calls: Sequence[InputSet], explorer: Explorer) -> Iterator[str]:
    if not (method.dimensions and method.sizes):
        return
    points = [method.dimensions.of(call) for call in calls if call.method == method.name]
    for dimension in method.dimensions.free:
        tried = sorted({point[dimension.symbol] for point in points})
        *others, last = (str(dimension.shown(size)) for size in tried)
        of_method = f" of {method.name}" if explorer.methods[1:] else ""
        text = (
            f"{dimension.label}{of_method} at {', '.join(others)}{' and ' if others else ''}{last}"
        )
        if dimension.high is not None and dimension.high not in tried:
            why = ": too large to try here" if method.sizes.is_too_large(dimension) else ""
            text += f" (its bound of {dimension.shown(dimension.high)} is untried{why})"
        yield text
