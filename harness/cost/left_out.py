"""Why an operator is outside the delegate, and what can be done about it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from etconform.harness import units
from etconform.harness.cost.anatomy import Finding, Operation, Place, Resource
from etconform.harness.faults.masking import KEPT_OUT
from etconform.harness.graph import names

# A portable layer is some hundred times as slow, so this share of the work is half of the time.
_GROSS_SHARE, _GROSS_ARITHMETIC = 0.01, 10**6
# A backend that takes no more than this share of the work has taken next to nothing.
_LITTLE = 1 / 3
_NO_SUCH = "the backend has no such operator"
_ONLY_CONSTANT = "the backend takes it only with constant weights"
_FOLD = (
    "Compute it once before you export, as torch.nn.utils.parametrize.remove_parametrizations and "
    "ExecuTorch's constant_prop_pass do."
)


@dataclass
class Refusals:
    """What partitioners `said`. `known` has their operators, if each of them has a list."""

    said: dict[Place, str] = field(default_factory=dict)
    known: Collection[str] | None = None


def reasons(operations: Sequence[Operation], refusals: Refusals) -> dict[Place, str]:
    """Where a partitioner is silent, the graph says how the operator differs from those taken."""
    taken: dict[str, list[Operation]] = {}
    for one in operations:
        if one.is_delegated:
            taken.setdefault(one.name, []).append(one)
    return {
        one.place: _told(one, refusals.said.get(one.place))
        or _inferred(one, taken.get(one.name, ()), refusals.known)
        for one in reversed(operations)
        if not one.is_delegated
    }


def remedy(operation: Operation, reason: str) -> str:
    if operation.has_computed_weight:
        return f"Its weight is computed in every call, from constants alone. {_FOLD}"
    if operation.is_constant:
        return f"It gives the same in every call. {_FOLD}"
    if reason.startswith(KEPT_OUT):
        return "Replace it with operators that the backend gets right."
    if reason.startswith(_NO_SUCH):
        return "Write it with operators that the backend has, or give it a smaller tensor."
    return "Change it to a form that the backend takes."


def gross(operations: Sequence[Operation], why: Mapping[Place, str]) -> Iterator[Finding]:
    """Of a program that is delegated in part."""
    left = [one for one in operations if not one.is_delegated]
    if len(left) in (0, len(operations)):
        return
    whole, by_place = sum(one.arithmetic for one in operations) or 1, Counter[Place]()
    for one in left:
        by_place[one.place] += one.arithmetic
    layers = [one for one in left if names.is_layer(one.name)]
    in_layers, outside = sum(one.arithmetic for one in layers), by_place.total() / whole
    worst = max(layers or left, key=lambda one: by_place[one.place])
    if in_layers >= max(_GROSS_ARITHMETIC, _GROSS_SHARE * whole):
        text = (
            f"{units.share(in_layers / whole)} of the arithmetic is in layers that are left to the "
            f"portable kernels, which are many times slower.\nThe costliest is {worst.place}: "
            f"{why[worst.place]}.\n{remedy(worst, why[worst.place])}"
        )
    elif 1 - outside <= _LITTLE:
        text = f"The backend took next to nothing: {units.share(1 - outside)} of the arithmetic."
    else:
        return
    yield Finding(Resource.TIME, outside, worst.place, text, is_gross=True)


def _told(operation: Operation, said: str | None) -> str | None:
    if said and "dtype" in said and operation.dtype not in said:
        return f"{said.rstrip('.')} ({operation.dtype})"
    return said and said.rstrip(".")


def _inferred(left: Operation, taken: Sequence[Operation], known: Collection[str] | None) -> str:
    if not left.dtype or names.plain(left.name) == "sym_size":
        return "it only works out a size"
    if names.is_quantizing(names.plain(left.name)):
        return "it quantizes for an operator that is outside"
    if known is not None and overload(left.name) not in known:
        name = overload(left.name).partition(".")[0]
        others = ", ".join(sorted(one for one in known if one.partition(".")[0] == name))
        return f"{_NO_SUCH}, only {others}" if others else _NO_SUCH
    if left.has_varying_weight:
        return _ONLY_CONSTANT
    if not (taken or known):
        return "the backend took no such operator in this model"
    if left.dtype != "float32" and all(one.dtype != left.dtype for one in taken):
        return f"the backend has this operator, and did not take it in {left.dtype}"
    if left.is_dynamic and not any(one.is_dynamic for one in taken):
        return "the backend has this operator, and did not take it with a dynamic shape"
    return "the backend has this operator, and did not take it with these arguments"


def overload(name: str) -> str:
    """`aten::add.Tensor` as ExecuTorch's partitioners list it: `add.Tensor`, or `relu.default`."""
    name = name.rpartition("::")[2]
    return name if "." in name else f"{name}.default"
