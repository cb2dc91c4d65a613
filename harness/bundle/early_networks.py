"""Reads the cut networks of the first bundles of format 3, which held one for each method."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from etconform.harness.prepared import (
    CutMethod,
    CutNetwork,
    CutProgram,
    CutValue,
    Piece,
    Prepared,
    PreparedCall,
)

_Record = Mapping[str, Any]


def joined(
    networks: Sequence[CutNetwork], calls: Sequence[PreparedCall], read: Callable[[str], Prepared]
) -> CutNetwork | None:
    """Their programs are records, each of which names a folder to `read`."""
    weak_reason = next((network.doubt for network in networks if network.doubt), "")
    of_each_method: list[Any] = [network.programs for network in networks if network.programs]
    programs = []
    for records in zip(*of_each_method, strict=False):
        methods = [_method(r, read(r["prepared"]), calls, not weak_reason) for r in records]
        judged = {call.name for method in methods for call in method.pieces[0].prepared.calls}
        programs.append(CutProgram(methods, [call.name for call in calls if call.name in judged]))
    return CutNetwork(programs, weak_reason) if networks else None


def _method(
    record: _Record, prepared: Prepared, calls: Sequence[PreparedCall], may_tie: bool
) -> CutMethod:
    """It is one piece, whose last inputs stand for its first outputs."""
    first, levels = prepared.calls[0], record["levels"]
    uncut = next(call for call in calls if call.name == first.name)
    last = max(levels, default=0) + 1
    gives = [
        CutValue(f"output{at}", levels[at] if at < len(levels) else last, segment, layers)
        for at, (segment, layers) in enumerate(
            zip(record["segments"], record["layers"], strict=True)
        )
    ]
    inputs = [f"input{at}" for at in range(len(first.inputs) - len(levels))]
    piece = Piece(prepared, inputs + [value.name for value in gives[: len(levels)]], gives)
    # It does not say which values are its state, so calls after the first cannot be chained.
    may_tie &= len(record["tied"]) == len(prepared.calls)
    finals = [gives[at].name if may_tie and at is not None else None for at in record["finals"]]
    return CutMethod(uncut.method, [piece], inputs[: len(uncut.inputs)], finals, ())
