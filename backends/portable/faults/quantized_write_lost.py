"""Quantizing loses a write in place to an input or to a view, since it writes a copy."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op

_VIEWS = ("select", "slice", "narrow", "view")
_GIVEN = ("placeholder", "get_attr")


def _shares_storage(op: Op) -> bool:
    return op.is_a(*_VIEWS) or bool(op.written)


def _writes_a_copy(op: Op) -> bool:
    """`Op` sees through dequantizing, which is what makes the copy."""
    if op.written and op.input.is_a(*_VIEWS):
        # A later reader may have been given its copy before the write.
        users = (user for alias in (op.written, op.input) for user in alias.node.users)
        return any(Op(user).name.startswith("quantize") for user in users)
    if not (op.written and op.written.is_a(*_GIVEN)):
        return False
    while _shares_storage(op):
        op = Op(op.node.all_input_nodes[0])
    return op.name.startswith("dequantize")


def _aliases(whole: Op) -> list[Op]:
    direct = [user for user in whole.users if _shares_storage(user) and user.input == whole]
    return [alias for user in direct for alias in (user, *_aliases(user))]


def _needs_the_original(op: Op) -> bool:
    """A later reader does too: it is not fed by a write to a view, and may be quantized first."""
    # The quantizer leaves alone a buffer that is itself the operand.
    if op.written and op.written.is_a(*_GIVEN) and not op.input.is_a("get_attr"):
        return True
    for whole in op.inputs:
        while _shares_storage(whole):
            whole = whole.input
        aliases = _aliases(whole)
        writes = [alias for alias in aliases if alias.written and alias.input.is_a(*_VIEWS)]
        if writes and (op in aliases or writes[0].node < op.node):
            return True
    return False


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_writes_a_copy,
    error="which inputs are written|has frozen its state|changes the model, even with no rounding",
    in_float=_needs_the_original,
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return lambda x, y: -x.add_(y)


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 3), torch.randn(2, 3)
