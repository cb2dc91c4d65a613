"""Lines for a user's export script that need nothing of etconform's."""

import functools
import json
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness.cost import left_out
from etconform.harness.flow import Flow

_WIDTH = 96


def float_code(flow: Flow, names: Sequence[str]) -> str:
    """Empty, if its quantizer has no way to leave nodes out, or one that is in use already."""
    assert flow.quantizer
    quantizer = flow.quantizer()
    if not hasattr(quantizer, "set_filter_function") or quantizer.filter_fn:
        return ""
    call = "quantizer.set_filter_function(lambda node: node.name not in in_float)"
    listed = textwrap.fill(
        f"in_float = {json.dumps(list(names))}", _WIDTH, subsequent_indent="    "
    )
    return f"{listed}\n{call}"


def partitioner_code(flow: Flow, operators: Iterable[str]) -> str:
    """For a partitioner with a table of operators. It leaves every node of these outside."""
    partitioners = flow.partitioners() if flow.partitioners and not flow.lower else ()
    if len(partitioners) != 1:
        return ""
    table = getattr(partitioners[0], "target_partitioner_configs", ())
    keys = sorted(key for key in map(left_out.overload, operators) if key in table)
    return "\n".join(f"del partitioner.target_partitioner_configs[{json.dumps(k)}]" for k in keys)


def with_float_code(flow: Flow, code: str) -> Flow:
    return replace(flow, quantizer=functools.partial(_quantizer, flow.quantizer, code))


def with_partitioner_code(flow: Flow, code: str) -> Flow:
    return replace(flow, partitioners=functools.partial(_partitioners, flow.partitioners, code))


def _quantizer(make: Callable[[], Any] | None, code: str) -> Any:
    """The very lines that are printed are run, so that they cannot differ from what was checked."""
    assert make
    exec(code, names := {"quantizer": make()})
    return names["quantizer"]


def _partitioners(make: Callable[[], Sequence[Any]] | None, code: str) -> list[Any]:
    assert make
    exec(code, names := {"partitioner": make()[0]})
    return [names["partitioner"]]
