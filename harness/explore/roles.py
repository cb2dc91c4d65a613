"""What a graph does with an input, which says what values it may have."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch.fx import Node

from etconform.harness.graph import names
from etconform.harness.graph.op import Op

_KEEP_VALUES = frozenset(
    [
        "alias",
        "clone",
        "contiguous",
        "detach",
        "expand",
        "flatten",
        "permute",
        "reshape",
        "select",
        "slice",
        "squeeze",
        "t",
        "to",
        "to_copy",
        "transpose",
        "type_as",
        "unsqueeze",
        "view",
    ]
)
_WRITE_AT = ("index_put", "index_copy", "scatter")
# They abort the process on a position outside their cache, which is this argument.
_CACHES = {"llama::update_cache": "cache", "llama::sdpa_with_kv_cache": "key_cache"}


@dataclass(frozen=True)
class Role:
    """
    Attributes:
        rows: Of the smallest table that it looks up, if it does.
        places_writes: Whether it says where to write. Equal indices then have no one right answer.
        is_read: Whether the model takes a Python number out of it.
    """

    name: str = ""
    rows: int | None = None
    places_writes: bool = False
    is_read: bool = False


def role_of(node: Node) -> Role:
    uses = list(_uses(node))
    return Role(
        node.name,
        min(filter(None, map(_rows_looked_up, map(Op, uses))), default=None),
        any(names.base(use.target) in _WRITE_AT for use in uses),
        any(Op(use).is_a("item", "local_scalar_dense") for use in uses),
    )


def cache_length(nodes: list[Node]) -> int | None:
    """How far positions may go, where eager cannot be trusted to refuse. 0 if that is unknown."""
    lengths = []
    for node in nodes:
        schema = names.schema(node.target) if node.op == "call_function" else None
        if schema and schema.name in _CACHES:
            lengths.append(Op(node)[_CACHES[schema.name]].shape[1])
        elif schema and schema.is_mutable and not schema.name.startswith("aten::"):
            lengths.append(0)
    return min(lengths, default=None)


def _rows_looked_up(op: Op) -> int | None:
    if op.is_a("embedding"):
        return int(op["weight"].shape[0])
    if op.is_a("index_select") and op.input.is_weight:
        return int(op.input.shape[op["dim"]])
    is_of_rows = (
        names.base(op.node.target) == "index" and op.input.is_weight and len(op["indices"]) == 1
    )
    return op.input.shape[0] if is_of_rows and op.inputs[1].is_integer else None


def _uses(node: Node) -> Iterator[Node]:
    for user in node.users:
        yield from _uses(user) if names.base(user.target).strip("_") in _KEEP_VALUES else [user]
